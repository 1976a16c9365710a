"""Compute shaders on the first Vulkan device, normally lavapipe: the reference for results and for speed."""

import functools

import numpy as np

import nirshade

FORMATS = {
    ("uint8", 4): "R8G8B8A8_UNORM",
    ("uint8", 1): "R8_UNORM",
    ("int8", 4): "R8G8B8A8_SNORM",
    ("uint16", 2): "R16G16_UNORM",
    ("float16", 4): "R16G16B16A16_SFLOAT",
    ("float32", 1): "R32_SFLOAT",
    ("float32", 4): "R32G32B32A32_SFLOAT",
    ("uint32", 1): "R32_UINT",
}


class StorageImage:
    """Marks a (height, width, channels) array as an image, where a bare array is a buffer."""

    def __init__(self, pixels, format=None):
        self.pixels = pixels
        self.format = format


@functools.cache
def device():
    return Device()


def for_nirshade(resources):
    return {(0, i): item.pixels if isinstance(item, StorageImage) else item for i, item in enumerate(resources)}


class Device:
    def __init__(self):
        import vulkan as vk

        self.vk = vk
        application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 3, 0))
        self.instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
        gpu = vk.vkEnumeratePhysicalDevices(self.instance)[0]
        subgroups = vk.VkPhysicalDeviceSubgroupProperties()
        properties = vk.VkPhysicalDeviceProperties2(pNext=subgroups)
        vk.lib.vkGetPhysicalDeviceProperties2(gpu, vk.ffi.addressof(properties))
        self.name = vk.ffi.string(properties.properties.deviceName).decode()
        self.subgroup_size = subgroups.subgroupSize
        memory = vk.vkGetPhysicalDeviceMemoryProperties(gpu)
        self.memory_flags = [memory.memoryTypes[i].propertyFlags for i in range(memory.memoryTypeCount)]
        features = vk.VkPhysicalDeviceFeatures(shaderInt64=1, shaderFloat64=1, shaderInt16=1)
        queues = [vk.VkDeviceQueueCreateInfo(queueFamilyIndex=0, pQueuePriorities=[1.0])]
        info = vk.VkDeviceCreateInfo(pQueueCreateInfos=queues, pEnabledFeatures=[features])
        self.handle = vk.vkCreateDevice(gpu, info, None)
        self.queue = vk.vkGetDeviceQueue(self.handle, 0, 0)
        self.commands = self.create("CommandPool", queueFamilyIndex=0)

    def create(self, kind, **fields):
        info = getattr(self.vk, f"Vk{kind}CreateInfo")(**fields)
        return getattr(self.vk, f"vkCreate{kind}")(self.handle, info, None)

    def back(self, kind, thing, flags):
        """Gives a buffer or image its memory."""
        vk = self.vk
        needs = getattr(vk, f"vkGet{kind}MemoryRequirements")(self.handle, thing)
        usable = [
            i for i, has in enumerate(self.memory_flags) if has & flags == flags and needs.memoryTypeBits >> i & 1
        ]
        info = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=usable[0])
        memory = vk.vkAllocateMemory(self.handle, info, None)
        getattr(vk, f"vkBind{kind}Memory")(self.handle, thing, memory, 0)
        return memory

    def buffer(self, contents):
        """A buffer that holds a copy of an array, and a view of it."""
        vk = self.vk
        usage = (
            vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
            | vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
            | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
        )
        buffer = self.create("Buffer", size=contents.nbytes, usage=usage)
        memory = self.back(
            "Buffer", buffer, vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
        )
        view = np.ndarray(contents.shape, contents.dtype, vk.vkMapMemory(self.handle, memory, 0, contents.nbytes, 0))
        view[...] = contents
        return buffer, view

    def record(self, *steps):
        """Each step is a vkCmd function's name and arguments."""
        vk = self.vk
        info = vk.VkCommandBufferAllocateInfo(commandPool=self.commands, level=0, commandBufferCount=1)
        (commands,) = vk.vkAllocateCommandBuffers(self.handle, info)
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        for name, *arguments in steps:
            getattr(vk, f"vkCmd{name}")(commands, *arguments)
        vk.vkEndCommandBuffer(commands)
        return [vk.VkSubmitInfo(pCommandBuffers=[commands])]

    def submit(self, recorded):
        self.vk.vkQueueSubmit(self.queue, 1, recorded, None)
        self.vk.vkQueueWaitIdle(self.queue)

    def run(self, module, groups, resources):
        """What each resource, at set 0 and its place in the list, holds afterwards."""
        job = Job(self, groups, resources)
        job.compile(module)
        job.run()
        return job.results()


class Job:
    def __init__(self, device, groups, resources):
        vk = self.vk = device.vk
        self.device, self.groups, self.views, self.downloads = device, [*groups, 1, 1][:3], [], []
        descriptors = [
            self.image(item) if not isinstance(item, np.ndarray) else self.buffer(item) for item in resources
        ]
        kinds = [descriptor["descriptorType"] for descriptor in descriptors]
        bindings = [vk.VkDescriptorSetLayoutBinding(i, kind, 1, vk.VK_SHADER_STAGE_ALL) for i, kind in enumerate(kinds)]
        layouts = [device.create("DescriptorSetLayout", pBindings=bindings)]
        self.layout = device.create("PipelineLayout", pSetLayouts=layouts)
        pool = device.create(
            "DescriptorPool", maxSets=1, pPoolSizes=[vk.VkDescriptorPoolSize(kind, 1) for kind in kinds]
        )
        self.sets = vk.vkAllocateDescriptorSets(
            device.handle, vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts)
        )
        for i, descriptor in enumerate(descriptors):
            write = vk.VkWriteDescriptorSet(dstSet=self.sets[0], dstBinding=i, descriptorCount=1, **descriptor)
            vk.vkUpdateDescriptorSets(device.handle, 1, [write], 0, None)

    def buffer(self, array):
        buffer, view = self.device.buffer(array)
        self.views.append(view)
        info = self.vk.VkDescriptorBufferInfo(buffer, 0, array.nbytes)
        return {"descriptorType": self.vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, "pBufferInfo": [info]}

    def image(self, item):
        vk, device, is_texture = self.vk, self.device, isinstance(item, nirshade.Texture)
        levels = item.levels if is_texture else [item.pixels]
        height, width, channels = levels[0].shape
        format = getattr(vk, f"VK_FORMAT_{getattr(item, 'format', None) or FORMATS[levels[0].dtype.name, channels]}")
        usage = vk.VK_IMAGE_USAGE_SAMPLED_BIT if is_texture else vk.VK_IMAGE_USAGE_STORAGE_BIT
        image = device.create(
            "Image", imageType=vk.VK_IMAGE_TYPE_2D, format=format, extent=vk.VkExtent3D(width, height, 1),
            mipLevels=len(levels), arrayLayers=1, samples=1,
            usage=usage | vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT,
        )  # fmt: skip
        device.back("Image", image, 0)
        general, stages = vk.VK_IMAGE_LAYOUT_GENERAL, vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
        whole = vk.VkImageSubresourceRange(vk.VK_IMAGE_ASPECT_COLOR_BIT, 0, len(levels), 0, 1)
        barrier = vk.VkImageMemoryBarrier(newLayout=general, image=image, subresourceRange=whole)
        device.submit(device.record(("PipelineBarrier", stages, stages, 0, 0, None, 0, None, 1, [barrier])))
        for number, level in reversed(list(enumerate(levels))):
            staging, view = device.buffer(level)
            part = vk.VkImageSubresourceLayers(vk.VK_IMAGE_ASPECT_COLOR_BIT, number, 0, 1)
            copy = [
                vk.VkBufferImageCopy(
                    imageSubresource=part, imageExtent=vk.VkExtent3D(level.shape[1], level.shape[0], 1)
                )
            ]
            device.submit(device.record(("CopyBufferToImage", staging, image, general, 1, copy)))
        self.views.append(view)
        self.downloads.append(("CopyImageToBuffer", image, general, staging, 1, copy))
        image_view = device.create(
            "ImageView", image=image, viewType=vk.VK_IMAGE_VIEW_TYPE_2D, format=format, subresourceRange=whole
        )
        kind = vk.VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER if is_texture else vk.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE
        info = vk.VkDescriptorImageInfo(self.sampler(item.state) if is_texture else None, image_view, general)
        return {"descriptorType": kind, "pImageInfo": [info]}

    def sampler(self, state):
        u, v, _ = (getattr(self.vk, f"VK_SAMPLER_ADDRESS_MODE_{wrap.upper()}") for wrap in state.wrap)
        filter, mip_filter = (int(name == "linear") for name in (state.min_filter, state.mip_filter))
        return self.device.create(
            "Sampler",
            magFilter=filter,
            minFilter=filter,
            mipmapMode=mip_filter,
            addressModeU=u,
            addressModeV=v,
            maxLod=1000,
        )

    def compile(self, module):
        vk, device, compute = self.vk, self.device, self.vk.VK_PIPELINE_BIND_POINT_COMPUTE
        code = device.create("ShaderModule", codeSize=len(module), pCode=module)
        stage = vk.VkPipelineShaderStageCreateInfo(stage=vk.VK_SHADER_STAGE_COMPUTE_BIT, module=code, pName="main")
        info = vk.VkComputePipelineCreateInfo(stage=stage, layout=self.layout)
        (pipeline,) = vk.vkCreateComputePipelines(device.handle, None, 1, [info], None)
        self.recorded = device.record(
            ("BindPipeline", compute, pipeline),
            ("BindDescriptorSets", compute, self.layout, 0, 1, self.sets, 0, None),
            ("Dispatch", *self.groups),
        )

    def run(self):
        self.device.submit(self.recorded)

    def results(self):
        self.device.submit(self.device.record(*self.downloads))
        return [view.copy() for view in self.views]
