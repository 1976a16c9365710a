"""Reads glslc's command line. Its flags attach their values in ways that argparse cannot express."""

from __future__ import annotations

from nirshade.errors import UsageError

HELP = """\
usage: nirshade-glslc [options] FILE...

Compiles GLSL to SPIR-V, with glslc's options. A FILE of - is standard input.

  -c                     compile each file to its own output
  -o FILE                the output; - is standard output
  -E                     only preprocess
  -g                     keep the source and its lines
  -O, -Os, -O0           optimise, or (the default) do not
  -DNAME[=VALUE], -I DIR define a macro; look for includes
  -std=450core           override #version
  -w, -Werror            hide warnings; fail on them
  -x glsl                the language, which must be GLSL
  -fshader-stage=STAGE   the stage of the files that follow
  --target-env=ENV       vulkan1.0 (the default) to vulkan1.4, or opengl
  --target-spv=spv1.N    the version of SPIR-V
  -mfmt=bin|c|num        binary, a C initializer, or a list of numbers
  -M, -MM, -MD           write dependencies instead of, or (-MD) beside, the output
  -MF FILE, -MT TARGET   where they go, and their target
  -fauto-bind-uniforms, -fauto-map-locations
                         assign the bindings and locations that are left out
  -f{ubo,ssbo,texture,sampler,image}-binding-base [STAGE] N
                         add N to such bindings
  -fpreserve-bindings, -fentry-point=NAME
                         accepted: bindings are always kept, and GLSL's entry point is main
  --version, --help
"""
_LONG_STAGES = """vertex tesscontrol tesseval geometry fragment compute task mesh raygen intersect anyhit closest miss
    callable""".split()
_SHORT_STAGES = "vert tesc tese geom frag comp task mesh rgen rint rahit rchit rmiss rcall".split()
STAGES = dict(zip(_LONG_STAGES + _SHORT_STAGES, _SHORT_STAGES * 2, strict=True))
_ENVIRONMENTS = {
    **{f"vulkan1.{minor}": f"vulkan1.{minor}" for minor in range(5)},
    "vulkan": "vulkan1.0",
    "opengl": "opengl",
    "opengl4.5": "opengl",
}
# The flags that are followed by `=` and one of these values.
_CHOICES: dict[str, dict[str, object]] = {
    "-fshader-stage": dict(STAGES),
    "--target-env": dict(_ENVIRONMENTS),
    "--target-spv": {f"spv1.{minor}": (1, minor) for minor in range(7)},
    "-mfmt": {name: name for name in ("bin", "c", "num")},
}
_SWITCHES = "-c -E -g -w -Werror -M -MM -MD -fauto-bind-uniforms -fauto-map-locations -fpreserve-bindings".split()
_VALUED = ("-MF", "-MT", "-o", "-I", "-D", "-x")
_BASES = {
    **{f"-f{kind}-binding-base": kind for kind in ("ubo", "ssbo", "texture", "sampler", "image")},
    "-fcbuffer-binding-base": "ubo",
    "-fuav-binding-base": "uav",
}


class Flags:
    """`values` has the last value of each flag. `inputs` has each file with the stage that was in force for it."""

    def __init__(self, arguments: list[str]) -> None:
        self.switches: set[str] = set()
        self.values: dict[str, object] = {}
        self.inputs: list[tuple[str, object]] = []
        self.defines: dict[str, str] = {}
        self.include_dirs: list[str] = []
        self.bases: list[tuple[str | None, str, int]] = []  # a stage or None for all, a kind, and the base
        self.optimize = False
        self._rest = arguments[::-1]
        while self._rest:
            self._read(self._rest.pop())

    def text(self, flag: str) -> str:
        return str(self.values.get(flag, ""))

    def _next(self, flag: str) -> str:
        if not self._rest:
            raise UsageError(f"argument to '{flag}' is missing (expected 1 value)")
        return self._rest.pop()

    def _read(self, argument: str) -> None:
        flag, equals, value = argument.partition("=")
        if argument == "-" or not argument.startswith("-"):
            self.inputs.append((argument, self.values.get("-fshader-stage")))
        elif argument in (*_SWITCHES, "--version", "--help", "-h"):
            self.switches.add(argument)
        elif argument in ("-O", "-Os", "-O0"):
            self.optimize = argument != "-O0"
        elif equals and flag in _CHOICES:
            if value not in _CHOICES[flag]:
                raise UsageError(f"invalid value '{value}' in '{argument}'; it can be {', '.join(_CHOICES[flag])}")
            self.values[flag] = _CHOICES[flag][value]
        elif equals and flag in ("-std", "-fentry-point"):
            self.values[flag] = value
        elif argument in _BASES:
            stage = STAGES[self._rest.pop()] if self._rest and self._rest[-1] in STAGES else None
            number = self._next(argument)
            radix = 16 if number[:2] == "0x" else 8 if number[:1] == "0" else 10  # as in C
            if not set(number.lower().removeprefix("0x") or "?") <= set("0123456789abcdef"[:radix]) or len(number) > 9:
                raise UsageError(f"invalid offset value {number} for {argument}")
            self.bases.append((stage, _BASES[argument], int(number, radix)))
        elif argument.startswith(_VALUED):
            flag = next(flag for flag in _VALUED if argument.startswith(flag))
            self._set(flag, argument[len(flag) :] or self._next(flag))
        else:
            reason = "HLSL is not supported" if "hlsl" in argument else "unknown or unsupported argument"
            raise UsageError(f"{reason}: '{argument}'")

    def _set(self, flag: str, value: str) -> None:
        if flag == "-D":
            name, _, text = value.partition("=")
            self.defines[name] = text
        elif flag == "-I":
            self.include_dirs.append(value)
        elif flag == "-x" and value != "glsl":
            raise UsageError("HLSL is not supported" if value == "hlsl" else f"language not recognized: '{value}'")
        self.values[flag] = value
