"""`nirshade-glslc`, which a build can call in place of glslc."""

from __future__ import annotations

import gc
import os
import sys

import nirshade
from nirshade.cli.glslc_flags import HELP, Flags
from nirshade.cli.output import is_among, report, write_output
from nirshade.cli.quick_imports import QuickImporter
from nirshade.files import read_bytes

_NAME = "nirshade-glslc"
_KEPT_SUFFIXES = (".vert", ".tesc", ".tese", ".geom", ".frag", ".comp")  # glslc drops those of the newer stages


def run() -> None:
    """The executable. A build starts it for every shader, so it neither collects garbage nor tidies up to exit."""
    gc.disable()
    sys.meta_path.insert(0, QuickImporter())
    status = main(sys.argv[1:])
    sys.stderr.flush()
    os._exit(status)


def main(arguments: list[str]) -> int:
    """Returns 0, or as glslc does 1 for any failure."""
    try:
        flags = Flags(arguments)
        if flags.switches & {"--version", "--help", "-h"}:
            print(f"{_NAME} {nirshade.__version__}\n\nTarget: SPIR-V 1.0" if "--version" in flags.switches else HELP)
            results = [True]
        else:
            _check_combination(flags)
            results = [_build(flags, name, stage) for name, stage in flags.inputs]
        sys.stdout.flush()
        return int(not all(results))
    except (nirshade.Error, OSError) as error:
        _fail(error)
    except KeyboardInterrupt:
        return 130
    return 1


def _fail(error: Exception) -> None:
    if isinstance(error, OSError):
        print(f"{_NAME}: error: cannot open '{error.filename or '-'}': {error.strerror}", file=sys.stderr)
    else:
        print(f"{_NAME}: error: {error}", file=sys.stderr)


def _is_text(flags: Flags) -> bool:
    return bool(flags.switches & {"-E", "-M", "-MM"})


def _check_combination(flags: Flags) -> None:
    is_many, has_rules = len(flags.inputs) > 1, bool(flags.switches & {"-M", "-MM", "-MD"})
    has_rule_flags = "-MF" in flags.values or "-MT" in flags.values
    problems = {
        "no input files": not flags.inputs,
        "linking multiple files is not supported. Use -c to compile files individually.": is_many
        and not ("-c" in flags.switches or _is_text(flags)),
        "cannot specify -o when generating multiple output files": is_many and "-o" in flags.values,
        "to generate dependencies you must specify either -M (-MM) or -MD": has_rule_flags and not has_rules,
        "-MF and -MT need exactly one input file": has_rule_flags and is_many,
        "only one of -M (-MM) and -MD can be given": "-MD" in flags.switches and bool(flags.switches & {"-M", "-MM"}),
        "-mfmt is only for SPIR-V output": "-mfmt" in flags.values and _is_text(flags),
        "HLSL is not supported": "-x" not in flags.values and any(name.endswith(".hlsl") for name, _ in flags.inputs),
    }
    for message, is_there in problems.items():
        if is_there:
            raise nirshade.UsageError(message)
    names = {name for name, _ in flags.inputs}
    if len(set(map(_default_output, names))) < len(names) and not _is_text(flags) and "-w" not in flags.switches:
        print(f"{_NAME}: warning: some inputs have the same output, and as with glslc the last wins", file=sys.stderr)


def _default_output(name: str) -> str:
    stem, suffix = os.path.splitext(os.path.basename(name))
    return f"{stem}{suffix * (suffix in _KEPT_SUFFIXES)}.spv"


def _build(flags: Flags, name: str, stage: object) -> bool:
    try:
        _compile(flags, name, stage)
        return True
    except nirshade.CompileError as error:
        shown = [d for d in error.diagnostics if d.severity == "error" or "-w" not in flags.switches]
        report(shown)
        count = sum(diagnostic.severity == "error" for diagnostic in shown)
        print(f"{count} error{'s' * (count != 1)} generated.", file=sys.stderr)
    except OSError as error:
        _fail(error)
    return False


def _compile(flags: Flags, name: str, stage: object) -> None:
    from nirshade.inputs import stage_of

    content, own_stage = read_bytes(sys.stdin.fileno() if name == "-" else name), stage or stage_of(name)
    options = {
        "language": "glsl",
        "file": "<stdin>" if name == "-" else name,
        "stage": stage,
        "defines": flags.defines,
        "include_dirs": flags.include_dirs,
        "target_env": flags.values.get("--target-env", "vulkan1.0"),
        "spirv_version": flags.values.get("--target-spv"),
        "version": flags.values.get("-std"),
        "auto_bindings": "-fauto-bind-uniforms" in flags.switches,
        "auto_locations": "-fauto-map-locations" in flags.switches,
        "binding_bases": {
            kind: base for only, kind, base in flags.bases if only in (None, own_stage) and kind != "uav"
        },
    }
    module = _default_output(name)
    if _is_text(flags):
        text, includes = nirshade.preprocess(content, **options)
        output, data = flags.text("-o") or "-", text.encode(errors="surrogateescape")
    else:
        shader = nirshade.compile(content, optimize=flags.optimize, **options)
        _warn(flags, shader.warnings)
        output, includes = flags.text("-o") or (module if "-c" in flags.switches else "a.spv"), shader.includes
        data = _formatted(shader.to_spirv("-g" in flags.switches), flags.text("-mfmt"))
    inputs, outputs = [name, *includes], {output: data}
    if flags.switches & {"-M", "-MM"}:
        outputs = dict.fromkeys(
            [output, flags.text("-MF") or output], _rule(flags.text("-MT") or _escaped(module), inputs)
        )
    elif "-MD" in flags.switches:
        target = module if _is_text(flags) else flags.text("-o") or module
        outputs[flags.text("-MF") or f"{target}.d"] = _rule(flags.text("-MT") or _escaped(target), inputs)
    for path in outputs:
        if is_among(path, [read for read in inputs if read != "-"]):
            raise nirshade.UsageError(f"the output {path} is an input")
    for path in reversed(outputs):  # the rule first, so that a failure never leaves an output that looks up to date
        write_output(path, outputs[path])


def _warn(flags: Flags, warnings: list[nirshade.Diagnostic]) -> None:
    if "-w" in flags.switches:
        return
    if warnings and "-Werror" in flags.switches:
        for warning in warnings:
            warning.severity = "error"
        raise nirshade.CompileError(*warnings)
    report(warnings)


def _formatted(module: bytes, format: str) -> bytes:
    if format in ("", "bin"):
        return module
    words = [f"0x{module[i : i + 4][::-1].hex()}" for i in range(0, len(module), 4)]
    text = ",\n".join(",".join(words[i : i + 4]) for i in range(0, len(words), 4))
    return (f"{{{text}}}\n" if format == "c" else f"{text}\n").encode()


def _escaped(path: str) -> str:
    """For Make, Ninja and CMake, none of which can spell a line break."""
    if "\n" in path or "\r" in path:
        raise nirshade.UsageError(f"the path {path!r} cannot be written in a dependency file")
    return path.replace("$", "$$").replace("#", "\\#").replace(" ", "\\ ").replace("\t", "\\\t")


def _rule(target: str, inputs: list[str]) -> bytes:
    return os.fsencode(f"{target}: {' '.join(_escaped(path) for path in inputs if path != '-')}\n")


if __name__ == "__main__":
    run()
