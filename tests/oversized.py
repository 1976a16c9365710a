"""Shaders that grow in one way each, to try just within a limit and far past it.

    python tests/oversized.py [PART_OF_A_NAME]     # prints the CPU time and memory of each

Each is tried in a process of its own, which has 1 GB, and in a thread with a small stack.
"""

# ruff: noqa: E501

import multiprocessing
import os
import resource
import signal
import struct
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import nirshade
from nirshade import limits
from nirshade.spirv.grammar import OPCODES

STACK = 128 << 10
MEMORY = 1 << 30
CPU_SECONDS = 60


class Case(NamedTuple):
    """`within` is None where such a shader would take too long for a test."""

    language: str
    name: str
    make: Callable
    within: int | None
    past: int
    is_run: bool = False


def chain(line, count):
    return "".join([line.format(i, i + 1) for i in range(count)])


def glsl(body, declarations=""):
    return (
        f"#version 460\nlayout(binding = 0) buffer B {{ int v; int w[]; }};\n{declarations}\nvoid main() {{ {body} }}"
    )


def includes(depth, times=1, last="v++;"):
    for i in range(depth):
        Path(f"{i}.h").write_text(f'#include "{i + 1}.h"\n' * times)
    Path(f"{depth}.h").write_text(last)
    return glsl('\n#include "0.h"\n')


def huge_include(size):
    source = includes(0)
    os.truncate("0.h", size)
    return source


def doubling(levels):
    return "#define A0 v++;\n" + chain("#define A{1} A{0} A{0}\n", levels)


def calls(levels, body):
    return "void f0() { v++; }\n" + chain(f"void f{{1}}() {{{{ {body} }}}}\n", levels)


V, ONE = "(var_ref v)", "(constant int (1))"
SET, TEST = f"(assign (x) {V} {ONE})", f"(expression bool < {V} {ONE})"


def ir(body, declarations="", layout=""):
    main = f"(function main (signature void (parameters) ({body})))"
    return f"((shader (stage=comp) ({layout})) (declare (shader_storage) int v) {declarations} {main})"


def nir(body, declarations="", size="uint 1"):
    return f"""nir 1
capabilities: Shader
decl_struct B (buffer_block) {{\nint v (offset=0)\n}}
decl_var mem_ssbo struct B b (binding=0, descriptor_set=0)
decl_function void main ()
{declarations}
entry_point MESA_SHADER_COMPUTE "main" = main {{\nworkgroup_size: {size}, uint 1, uint 1\n}}
impl main {{
ptr<mem_ssbo, int> %p = deref_struct &b [member=0]
int %v = @load_deref %p
bool %c = ilt %v, int 1
{body}
}}"""


def nir_array(mode, count):
    body = f"ptr<{mode}, int> %e = deref_array &a, %v\n@store_deref %e, %v\nptr<{mode}, int> %f = deref_array &a, int 0"
    return nir(f"{body}\nint %x = @load_deref %f\n@store_deref %p, %x", f"decl_var {mode} int[{count}] a")


def spirv(body="", declarations="", functions="", size=1):
    """From instructions such as `Load 3 13 12;`. Ids 1 to 14 are taken: 3 is int, 6 is its 0, 12 points into a buffer,
    13 is what that holds, and 14 a condition.
    """
    text = f"""Capability 1; MemoryModel 0 1; EntryPoint 5 10 109; ExecutionMode 10 17 {size} 1 1;
    Decorate 5 3; MemberDecorate 5 0 35 0; Decorate 9 33 0; Decorate 9 34 0; TypeVoid 1; TypeFunction 2 1; TypeInt 3 32 1;
    TypeBool 4; TypeStruct 5 3; Constant 3 6 0; TypePointer 7 2 5; TypePointer 8 2 3; Variable 7 9 2; {declarations}
    Function 1 10 0 2; Label 11; AccessChain 8 12 9 6; Load 3 13 12; SLessThan 4 14 13 6; {body} Return; FunctionEnd;
    {functions}"""
    words = [0x07230203, 0x10000, 0, 1 << 22, 0]
    for name, *operands in map(str.split, text.split(";")[:-1]):
        words += [len(operands) + 1 << 16 | OPCODES[name], *map(int, operands)]
    return struct.pack(f"<{len(words)}I", *words)


def spirv_ifs(depth):
    closing = "".join([f"Branch 2{i}1; Label 2{i}1;" for i in reversed(range(depth))])
    opening = chain("SelectionMerge 2{0}1 0; BranchConditional 14 2{0}0 2{0}1; Label 2{0}0;", depth)
    return spirv(f"{opening} Store 12 6; {closing}")


def spirv_calls(depth):
    functions = chain("Function 1 2{0}0 0 2; Label 2{0}1; FunctionCall 1 2{0}2 2{1}0; Return; FunctionEnd;", depth)
    return spirv("FunctionCall 1 15 200;", "", f"{functions} Function 1 2{depth}0 0 2; Label 16; Return; FunctionEnd;")


def spirv_array(storage, count):
    declarations = f"Constant 3 15 {count}; TypeArray 16 3 15; TypePointer 17 {storage} 16; TypePointer 18 {storage} 3;"
    body = "AccessChain 18 20 19 13; Store 20 13; AccessChain 18 21 19 6; Load 3 22 21; Store 12 22;"
    return spirv(body, f"{declarations} Variable 17 19 {storage};")


MANY, HUGE = 20_000, (1 << 31) - 1
FLOW, SCOPES, BRACKETS = limits.NESTING - 3, limits.NESTING // 2 - 3, limits.EXPRESSION_NESTING - 3
TYPES, CALLS, LANES = limits.TYPE_NESTING - 3, limits.CALL_DEPTH - 3, limits.WORKGROUP_INVOCATIONS
SHARED, PRIVATE, PARTS = limits.SHARED_BYTES // 4, limits.PRIVATE_BYTES // 4, limits.CONSTANT_PARTS
USE = "a[v] = v; v = a[0];"
IR_USE = f"(assign (x) (array_ref (var_ref a) {V}) {V}) (assign (x) {V} (array_ref (var_ref a) {ONE}))"
SPEC = "layout(constant_id = 0) const int c0 = 1;\n"

# fmt: off
CASES = [Case("glsl", *row) for row in [
    ("size", lambda n: glsl(" " * n), 1 << 20, limits.SOURCE_CHARACTERS),
    ("tokens", lambda n: glsl(";" * n), 1000, 50_000_000),
    ("included size", huge_include, None, 1 << 32),
    ("include depth", includes, limits.INCLUDE_DEPTH - 1, 1000),
    ("includes", lambda n: includes(n, 2, ""), 12, 40),
    ("included tokens", lambda n: includes(n, 2, "v = v + 1;\n" * 5000), None, 12),
    ("one macro", lambda n: glsl(f"A{n}", doubling(n)), 8, 60),
    ("all macros", lambda n: glsl("A15 " * n, doubling(15)), None, 10_000),
    ("macro arguments", lambda n: glsl(f"v = {'F(' * n}1{')' * n};", "#define F(x) x"), BRACKETS, MANY),
    ("macros in arguments", lambda n: glsl(f"v = A{n};", "#define F(x) x\n#define A0 1\n" + chain("#define A{1} F(A{0})\n", n)), BRACKETS, MANY),
    ("pasting", lambda n: glsl(f"int {'D(' * n}x{')' * n};", "#define P(x) x##x\n#define D(x) P(x)"), 10, 60),
    ("quoting", lambda n: glsl(f"\n#line 1 {'D(' * n}x{')' * n}\n", "#define Q(x) #x\n#define D(x) Q(x)"), 10, 60),
    ("condition", lambda n: glsl("", f"#if {'(' * n}1{')' * n}\n#endif"), BRACKETS // 2, MANY),
    ("brackets", lambda n: glsl(f"v = {'(' * n}v{')' * n};"), BRACKETS, MANY),
    ("arguments", lambda n: glsl(f"v = {'abs(' * n}v{')' * n};"), BRACKETS, MANY),
    ("indices", lambda n: glsl(f"v = {'w[' * n}v{']' * n};"), BRACKETS, MANY),
    ("prefixes", lambda n: glsl(f"v = {'~' * n}v;"), BRACKETS, MANY),
    ("assignments", lambda n: glsl(f"{'v = ' * n}1;"), BRACKETS, MANY),
    ("choices", lambda n: glsl(f"v = {'v > 0 ? w[v] : ' * n}1;"), BRACKETS, MANY),
    ("initializers", lambda n: glsl(f"int a{'[]' * n} = {'{' * n}v{'}' * n};"), TYPES, MANY),
    ("braces", lambda n: glsl("{" * n + "}" * n), SCOPES, MANY),
    ("ifs", lambda n: glsl(chain("if (w[{}] > 0) ", n) + "v++;"), SCOPES, MANY),
    ("else ifs", lambda n: glsl(chain("if (v == {0}) w[{0}] = 1; else ", n) + "v++;"), FLOW, MANY),
    ("loops", lambda n: glsl("while (v++ > 0) " * n + "v++;"), SCOPES, MANY),
    ("switches", lambda n: glsl("switch (v++) { case 1: " * n + "v++;" + "}" * n), SCOPES, MANY),
    ("structs", lambda n: glsl(f"s{n} a; v = a{'.m' * n}.m;", "struct s0 { int m; };" + chain("struct s{1} {{ s{0} m; }};\n", n)), TYPES, MANY),
    ("members", lambda n: glsl("", "struct s0 { int m; };" + chain("struct s{1} {{ s{0} a, b; }};\n", n)), 15, 60),
    ("dimensions", lambda n: glsl(f"int a{'[1]' * n}; v = a{'[v]' * n};"), TYPES, MANY),
    ("calls", lambda n: glsl(f"f{n}();", calls(n, "f{0}();")), CALLS, 5000),
    ("calls in ifs", lambda n: glsl(f"f{n}();", calls(n, "if (v++ > 0) " * 9 + "f{0}();")), CALLS, 1000),
    ("inlining", lambda n: glsl(f"f{n}();", calls(n, "f{0}(); f{0}();")), 6, 60, True),
    ("specialization", lambda n: glsl(f"int a[c{n}]; {USE}", SPEC + chain("const int c{1} = c{0} + 1;\n", n)), FLOW, MANY),
    ("constant", lambda n: glsl(f"int a[{n}] = {{}}; {USE}", "#extension GL_EXT_null_initializer : enable"), PARTS, HUGE),
    ("constant of arrays", lambda n: glsl(f"int a[{n}][{n}][{n}] = {{}}; v = a[v][v][v];", "#extension GL_EXT_null_initializer : enable"), 16, 1 << 16),
    ("copy", lambda n: glsl(f"int a[{n}] = c; {USE}", f"layout(binding = 1) buffer C {{ int c[{n}]; }};"), 4096, HUGE),
    ("copy of arrays", lambda n: glsl(f"int a[{n}][{n}][{n}] = c; v = a[v][v][v];", f"layout(binding = 1) buffer C {{ int c[{n}][{n}][{n}]; }};"), 8, 500),
    ("comparison", lambda n: glsl("v = int(a == b);", f"shared int a[{n}][{n}], b[{n}][{n}];"), 16, 1 << 14),
    ("shared", lambda n: glsl(USE, f"shared int a[{n}];"), SHARED, HUGE, True),
    ("private", lambda n: glsl(f"int a[{n}]; {USE}"), PRIVATE, HUGE, True),
    ("workgroup", lambda n: glsl("barrier(); v++;", f"layout(local_size_x = {n}, local_size_y = 16) in;"), 64, HUGE, True),
]] + [Case("glsl-ir", *row) for row in [
    ("size", lambda n: ir(" " * n), 1 << 16, limits.FILE_BYTES),
    ("lists", lambda n: ir(f"(assign (x) {V} {'(expression int neg ' * n}{V}{')' * n})"), 2 * FLOW - 9, MANY),
    ("ifs", lambda n: ir(f"(if {TEST} (" * n + SET + ") ())" * n), FLOW - 9, MANY),
    ("loops", lambda n: ir("(loop (" * n + SET + "break))" * n), FLOW - 9, MANY),
    ("dimensions", lambda n: ir("", f"(declare () {'(array ' * n}int{' 1)' * n} a)"), TYPES, 2 * FLOW - 9),
    ("calls", lambda n: ir("(call f0 ())", chain("(function f{} (signature void (parameters) ((call f{} ()))))", n) + f"(function f{n} (signature void (parameters) ()))"), CALLS, 5000),
    ("specialization", lambda n: ir(f"(assign (x) {V} (var_ref c{n}))", f"(declare (constant_id=0 spec_constant) int c0 {ONE})" + chain("(declare (spec_constant) int c{1} (expression int neg (var_ref c{0})))\n", n)), FLOW, 5000),
    ("shared", lambda n: ir(IR_USE, f"(declare (shader_shared) (array int {n}) a)"), SHARED, HUGE, True),
    ("private", lambda n: ir(IR_USE, f"(declare () (array int {n}) a)"), PRIVATE, HUGE, True),
    ("workgroup", lambda n: ir(SET, "", f"local_size_x={n}"), LANES, 1 << 29, True),
]] + [Case("nir", *row) for row in [
    ("size", lambda n: nir(" " * n), 1 << 20, limits.FILE_BYTES),
    ("ifs", lambda n: nir("if %c {\n" * n + "@store_deref %p, %v\n" + "}\n" * n), FLOW, MANY),
    ("loops", lambda n: nir("loop {\n" * n + "@store_deref %p, %v\n" + "if %c {\nbreak\n}\n}\n" * n), FLOW // 4, MANY),
    ("dimensions", lambda n: nir("", f"decl_var mem_shared int{'[1]' * n} a"), TYPES, MANY),
    ("pointers", lambda n: nir(f"{'ptr<mem_shared, ' * n}int{'>' * n} %u = undefined"), TYPES, MANY),
    ("calls", lambda n: nir("call f0", chain("decl_function void f{} ()\n", n + 1) + chain("impl f{} {{\ncall f{}\n}}\n", n) + f"impl f{n} {{\n}}"), CALLS, 5000),
    ("specialization", lambda n: nir(f"@store_deref %p, ${n}", "decl_spec int $0 = spec_constant int 1 [id=0]\n" + chain("decl_spec int ${1} = ineg ${0}\n", n)), FLOW, MANY),
    ("constant", lambda n: nir("", f"decl_var shader_temp int[{n}] a = int[{n}] zero"), PARTS, HUGE),
    ("shared", lambda n: nir_array("mem_shared", n), SHARED, HUGE, True),
    ("private", lambda n: nir_array("shader_temp", n), PRIVATE, HUGE, True),
    ("workgroup", lambda n: nir("@store_deref %p, %v", "", f"uint {n}"), LANES, HUGE, True),
]] + [Case("spirv", *row) for row in [
    ("size", lambda n: spirv() + b"\0\0\1\0" * (n // 4), 1 << 16, limits.FILE_BYTES),
    ("ifs", spirv_ifs, FLOW, MANY),
    ("structs", lambda n: spirv("", "TypeStruct 200 3;" + chain("TypeStruct 2{1}0 2{0}0;", n)), TYPES, MANY),
    ("members", lambda n: spirv("", "TypeStruct 200 3;" + chain("TypeStruct 2{1}0 2{0}0 2{0}0;", n)), 15, 60),
    ("calls", spirv_calls, CALLS, 5000),
    ("specialization", lambda n: spirv(f"Store 12 2{n}0;", "Decorate 200 1 0; SpecConstant 3 200 1;" + chain("SpecConstantOp 3 2{1}0 126 2{0}0;", n)), FLOW, MANY),
    ("constant", lambda n: spirv("", f"Constant 3 15 {n}; TypeArray 16 3 15; ConstantNull 16 17;"), PARTS, HUGE),
    ("shared", lambda n: spirv_array(4, n), SHARED, HUGE, True),
    ("private", lambda n: spirv_array(6, n), PRIVATE, HUGE, True),
    ("workgroup", lambda n: spirv("Store 12 6;", size=n), LANES, HUGE, True),
]]
# fmt: on


def _use(case, content, results):
    start = time.process_time()
    try:
        shader = nirshade.compile(content, language=case.language, stage="comp")
        if case.is_run:
            shader.dispatch(1, {(0, 0): np.zeros(4, np.int32)})
        else:
            for output in [shader.to_glsl_ir] * shader.is_glsl + [shader.to_spirv, shader.to_nir, shader.reflect]:
                output()
        outcome = "accepted"
    except Exception as error:
        outcome = f"{type(error).__name__}: {str(error).splitlines()[0] if str(error) else ''}"
    results.put((outcome, time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10))


def _child(case, size, folder, results):
    os.chdir(folder)
    content = case.make(size)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    threading.stack_size(STACK)
    thread = threading.Thread(target=_use, args=(case, content, results))
    thread.start()
    thread.join()


def attempt(case, size):
    """What came of it, its seconds, and its megabytes."""
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    with tempfile.TemporaryDirectory() as folder:
        child = context.Process(target=_child, args=(case, size, folder, results))
        child.start()
        child.join()
    return (signal.Signals(-child.exitcode).name, 0, 0) if child.exitcode else results.get()


def main(part=""):
    nirshade.compile(glsl("v++;"), stage="comp").dispatch(
        1, {(0, 0): np.zeros(4, np.int32)}, threads=1
    )  # for the imports
    failures = 0
    for case in [case for case in CASES if part in f"{case.language} {case.name}"]:
        for size in filter(None, (case.within, case.past)):
            outcome, seconds, megabytes = attempt(case, size)
            is_refused = outcome.startswith("CompileError") and ("limit" in outcome or "1 to " in outcome)
            is_right = is_refused if size == case.past else outcome == "accepted"
            failures += not is_right
            figures = f"{size:10} {seconds:5.2f} s {megabytes:4} MB"
            print(
                f"{'ok' if is_right else 'FAILED':6} {case.language:7} {case.name:19} {figures}  {outcome}", flush=True
            )
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
