"""Just enough OpenGL, on Mesa's llvmpipe and with no window, to draw what the benchmarks draw."""

import functools
import os
import shutil
from ctypes import CDLL, CFUNCTYPE, byref, c_char_p, c_float, c_int, c_ssize_t, c_uint, c_void_p, create_string_buffer
from pathlib import Path

import numpy as np

TEXTURE_2D, FRAMEBUFFER, RENDERBUFFER, ARRAY_BUFFER, ELEMENT_BUFFER = 0x0DE1, 0x8D40, 0x8D41, 0x8892, 0x8893
RGBA, RED, BYTE, UINT, FLOAT, LINEAR, TRILINEAR = 0x1908, 0x1903, 0x1401, 0x1405, 0x1406, 0x2601, 0x2703
WRAPS = {"repeat": 0x2901, "clamp_to_edge": 0x812F}


@functools.cache
def _egl():
    """The Mesa that is installed beside glslc, which is newer than the system's."""
    home = Path(shutil.which("glslc")).parents[1]
    os.environ["__EGL_VENDOR_LIBRARY_DIRS"] = str(home / "share/glvnd/egl_vendor.d")
    os.environ["LIBGL_ALWAYS_SOFTWARE"] = "1"
    egl = CDLL(str(home / "lib/libEGL.so.1"))
    egl.eglGetPlatformDisplay.restype = egl.eglCreateContext.restype = egl.eglGetProcAddress.restype = c_void_p
    display = c_void_p(egl.eglGetPlatformDisplay(0x31DD, None, None))  # surfaceless
    assert egl.eglInitialize(display, None, None)
    egl.eglBindAPI(0x30A2)
    context = c_void_p(egl.eglCreateContext(display, None, None, (c_int * 5)(0x3098, 4, 0x30FB, 5, 0x3038)))
    assert egl.eglMakeCurrent(display, None, None, context)
    return egl


def gl(name, *arguments, result=c_int):
    function = CFUNCTYPE(result)(_egl().eglGetProcAddress(f"gl{name}".encode()))
    function.argtypes = None
    return function(*[c_void_p(one.ctypes.data) if isinstance(one, np.ndarray) else one for one in arguments])


def version():
    return f"{gl('GetString', 0x1F01, result=c_char_p).decode()}, {gl('GetString', 0x1F02, result=c_char_p).decode()}"


def _new(kind):
    name = c_uint()
    gl(f"Gen{kind}s", 1, byref(name))
    return name.value


def _buffer(target, array):
    gl("BindBuffer", target, _new("Buffer"))
    gl("BufferData", target, c_ssize_t(array.nbytes), array, 0x88E4)


class Scene:
    """The latest one made is the one that draws. Uniforms are floats, 4x4 matrices as columns, or Textures."""

    def __init__(self, vertex, fragment, size, attributes, indices, uniforms, has_depth):
        self.size, self.count, self.has_depth = size, len(indices), has_depth
        program = gl("CreateProgram")
        for kind, text in ((0x8B31, vertex), (0x8B30, fragment)):
            shader, log = gl("CreateShader", kind), create_string_buffer(4096)
            gl("ShaderSource", shader, 1, byref(c_char_p(text.encode())), None)
            gl("CompileShader", shader)
            gl("GetShaderInfoLog", shader, len(log), None, log)
            assert b"error" not in log.value, log.value
            gl("AttachShader", program, shader)
        gl("LinkProgram", program)
        gl("UseProgram", program)
        gl("BindFramebuffer", FRAMEBUFFER, _new("Framebuffer"))
        for format, attachment in ((0x8058, 0x8CE0), (0x8CAC, 0x8D00))[: 1 + has_depth]:  # RGBA8, and 32-bit floats
            gl("BindRenderbuffer", RENDERBUFFER, storage := _new("Renderbuffer"))
            gl("RenderbufferStorage", RENDERBUFFER, format, *size)
            gl("FramebufferRenderbuffer", FRAMEBUFFER, attachment, RENDERBUFFER, storage)
        gl("Viewport", 0, 0, *size)
        gl("Enable" if has_depth else "Disable", 0x0B71)
        gl("BindVertexArray", _new("VertexArray"))
        _buffer(ELEMENT_BUFFER, indices)
        for name, array in attributes.items():
            _buffer(ARRAY_BUFFER, array)
            location = gl("GetAttribLocation", program, name.encode())
            gl("VertexAttribPointer", location, array.shape[1], FLOAT, 0, 0, None)
            gl("EnableVertexAttribArray", location)
        for unit, (name, value) in enumerate(uniforms.items()):
            location = gl("GetUniformLocation", program, name.encode())
            if location >= 0:
                self._set(location, unit, value, name)
        assert gl("GetError") == 0

    def _set(self, location, unit, value, name):
        if hasattr(value, "levels"):
            pixels = np.ascontiguousarray(value.levels[0])
            format = RGBA if pixels.shape[2] == 4 else RED
            gl("ActiveTexture", 0x84C0 + unit)
            gl("BindTexture", TEXTURE_2D, _new("Texture"))
            gl("TexImage2D", TEXTURE_2D, 0, format, *pixels.shape[1::-1], 0, format, BYTE, pixels)
            gl("GenerateMipmap", TEXTURE_2D)
            gl("TexParameteri", TEXTURE_2D, 0x2801, TRILINEAR if value.mipmaps else LINEAR)
            for axis, wrap in zip((0x2802, 0x2803), value.state.wrap, strict=False):
                gl("TexParameteri", TEXTURE_2D, axis, WRAPS[wrap])
            gl("Uniform1i", location, unit)
        elif np.shape(value) == (4, 4):
            gl("UniformMatrix4fv", location, 1, 0, np.ascontiguousarray(value, np.float32))
        elif name == "iFrame":
            gl("Uniform1i", location, value)
        else:
            array = np.array(value, np.float32, ndmin=1)
            width = 1 if name == "iChannelTime" else array.shape[-1]
            gl(f"Uniform{width}fv", location, array.size // width, array)

    def draw(self):
        if self.has_depth:
            gl("ClearColor", *[c_float(0)] * 4)
            gl("Clear", 0x4100)
        gl("DrawElements", 4, self.count, UINT, None)
        gl("Finish")

    def pixels(self):
        """The bottom row first."""
        pixels = np.empty((*self.size[::-1], 4), np.uint8)
        gl("ReadPixels", 0, 0, *self.size, RGBA, BYTE, pixels)
        return pixels
