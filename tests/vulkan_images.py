"""Images and samplers on a Vulkan device, from the arrays and textures that nirshade takes."""

import functools
import struct

import numpy as np

import nirshade

# A lookup of a sample and a store to it, since no command copies between a buffer and a multisample image.
SAMPLE_COPY = """#version 450
    #extension GL_EXT_samplerless_texture_functions : require
    layout(binding = 0) buffer Data {{ {0}vec4 data[]; }};
    layout(binding = 1) uniform {1}2DMSArray image;
    void main() {{
        ivec3 at = ivec3(gl_WorkGroupID), size = ivec3(gl_NumWorkGroups);
        for (int s = 0, i = ((at.z * size.y + at.y) * size.x + at.x) * {2}; s < {2}; s++, i++) {3};
    }}"""


class StorageImage:
    """Marks an array as an image, where a bare array is a buffer. `dim` is what follows "image" in the shader."""

    def __init__(self, pixels, format=None, dim="2D"):
        self.pixels = pixels
        self.format = format
        self.dim = dim


class InputAttachment(StorageImage):
    pass


class Sampled(nirshade.Texture):
    """A texture with the name of its type, such as "isampler2DArray". A plain Texture is taken for a sampler2D."""

    def __init__(self, type, pixels, **options):
        super().__init__(pixels, **options)
        self.prefix, _, self.dim = type.partition("sampler")


def format_name(array, is_integer=False, is_srgb=False):
    size, kind = array.itemsize * 8, array.dtype.kind
    whole = {"u": "UINT", "i": "SINT"} if is_integer or size == 32 else {"u": "UNORM", "i": "SNORM"}
    encoding = "SRGB" if is_srgb else whole.get(kind, "SFLOAT")
    return "".join(f"{letter}{size}" for letter in "RGBA"[: array.shape[-1]]) + f"_{encoding}"


class Image:
    """It stays in the general layout. Each level has an axis for its channels, and "Shadow" in `dim` means depth."""

    def __init__(self, device, levels, dim, usage, format=None, swizzle="rgba"):
        vk, self.device, self.levels = device.vk, device, levels
        self.is_depth, self.axes = "Shadow" in dim, 2 if "Cube" in dim else int(dim[0])
        self.samples = levels[0].shape[-2] if "MS" in dim else 1
        self.layers = int(np.prod(levels[0].shape[: -1 - self.axes - ("MS" in dim)]))
        self.format_name = format or format_name(levels[0])
        self.format = getattr(vk, "VK_FORMAT_" + ("D" + self.format_name[1:] if self.is_depth else self.format_name))
        self.aspect = vk.VK_IMAGE_ASPECT_DEPTH_BIT if self.is_depth else vk.VK_IMAGE_ASPECT_COLOR_BIT
        uses = {usage, "SAMPLED", "TRANSFER_SRC", "TRANSFER_DST"}
        uses |= {"STORAGE"} if self.samples > 1 and not self.is_depth else set()
        self.handle = device.create(
            "Image", flags=vk.VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT * ("Cube" in dim), imageType=self.axes - 1,
            format=self.format, extent=vk.VkExtent3D(*self.extent(0)), mipLevels=len(levels), arrayLayers=self.layers,
            samples=self.samples, usage=sum(getattr(vk, f"VK_IMAGE_USAGE_{use}_BIT") for use in uses),
        )  # fmt: skip
        device.back("Image", self.handle, 0)
        self.whole = vk.VkImageSubresourceRange(self.aspect, 0, len(levels), 0, self.layers)
        self.layout, stages = vk.VK_IMAGE_LAYOUT_GENERAL, vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
        barrier = vk.VkImageMemoryBarrier(newLayout=self.layout, image=self.handle, subresourceRange=self.whole)
        device.do("PipelineBarrier", stages, stages, 0, 0, None, 0, None, 1, [barrier])
        self.view = self.view_as(("CUBE" if "Cube" in dim else dim[:2]) + "_ARRAY" * ("Array" in dim), swizzle)
        self.upload()

    def extent(self, level):
        shape = self.levels[level].shape[: -1 - (self.samples > 1)]
        return [*shape[: -1 - self.axes : -1], 1, 1][:3]

    def view_as(self, kind, swizzle="rgba"):
        vk = self.device.vk
        return self.device.create(
            "ImageView", image=self.handle, viewType=getattr(vk, f"VK_IMAGE_VIEW_TYPE_{kind}"), format=self.format,
            components=vk.VkComponentMapping(*[" 01rgba".index(letter) for letter in swizzle]),
            subresourceRange=self.whole,
        )  # fmt: skip

    def descriptor(self, kind, view=None, sampler=None):
        info = self.device.vk.VkDescriptorImageInfo(sampler, view or self.view, self.layout)
        return {"descriptorType": getattr(self.device.vk, f"VK_DESCRIPTOR_TYPE_{kind}"), "pImageInfo": [info]}

    def region(self, level):
        vk = self.device.vk
        part = vk.VkImageSubresourceLayers(self.aspect, level, 0, self.layers)
        return [vk.VkBufferImageCopy(imageSubresource=part, imageExtent=vk.VkExtent3D(*self.extent(level)))]

    def upload(self):
        device, first = self.device, self.levels[0]
        if self.samples > 1 and self.is_depth:  # which must be the same all over
            depth = device.vk.VkClearDepthStencilValue(first.flat[0] / self.scale)
            device.do("ClearDepthStencilImage", self.handle, self.layout, depth, 1, [self.whole])
        elif self.samples > 1:
            self.copy_samples("STORAGE_IMAGE", "writeonly {}image", "imageStore(image, at, s, data[i])")
        for number, level in enumerate(self.levels if self.samples == 1 else []):
            device.do("CopyBufferToImage", device.buffer(level)[0], self.handle, self.layout, 1, self.region(number))

    def download(self):
        first = self.levels[0]
        if self.samples > 1:
            seen = self.copy_samples("SAMPLED_IMAGE", "{}texture", "data[i] = texelFetch(image, at, s)")
            return (seen if self.scale == 1 else np.rint(seen * self.scale)).astype(first.dtype)
        staging, contents = self.device.buffer(first)
        self.device.do("CopyImageToBuffer", self.handle, self.layout, staging, 1, self.region(0))
        return contents.copy()

    @functools.cached_property
    def scale(self):
        return np.iinfo(self.levels[0].dtype).max if "NORM" in self.format_name else 1

    def copy_samples(self, kind, type, statement):
        from references import glslc

        first = self.levels[0]
        prefix = first.dtype.kind if "INT" in self.format_name else ""
        data = np.zeros((*first.shape[:-1], 4), f"{prefix or 'f'}4")
        data[..., : first.shape[-1]] = first if self.scale == 1 else first / self.scale
        module = glslc(SAMPLE_COPY.format(prefix, type.format(prefix), self.samples, statement))
        resources = [data, self.descriptor(kind, self.view_as("2D_ARRAY"))]
        return self.device.run(module, [*self.extent(0)[:2], self.layers], resources)[0][..., : first.shape[-1]]


def create_sampler(device, texture, is_shadow, is_integer):
    vk, state = device.vk, texture.state
    bias, min_lod, max_lod, *border = struct.unpack("7d", struct.pack("7Q", *texture.words))
    u, v, w = (getattr(vk, f"VK_SAMPLER_ADDRESS_MODE_{wrap.upper()}") for wrap in state.wrap)
    color = vk.VkClearColorValue(**{"int32": list(map(int, border))} if is_integer else {"float32": border})
    custom = vk.VkSamplerCustomBorderColorCreateInfoEXT(customBorderColor=color)
    return device.create(
        "Sampler", pNext=custom, magFilter=state.mag_filter == "linear", minFilter=state.min_filter == "linear",
        mipmapMode=state.mip_filter == "linear", addressModeU=u, addressModeV=v, addressModeW=w, mipLodBias=bias,
        minLod=min_lod, maxLod=min(max_lod, 0.25 if state.mip_filter == "none" else 1000),
        compareEnable=is_shadow, compareOp=getattr(vk, f"VK_COMPARE_OP_{state.compare.upper()}"),
        borderColor=vk.VK_BORDER_COLOR_INT_CUSTOM_EXT if is_integer else vk.VK_BORDER_COLOR_FLOAT_CUSTOM_EXT,
    )  # fmt: skip
