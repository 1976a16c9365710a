"""The first Vulkan device, normally lavapipe, and compute shaders on it: the reference for results and for speed."""

import functools

import numpy as np
from vulkan_images import Image, InputAttachment, StorageImage, create_sampler, format_name

FEATURES = (
    "shaderInt64 shaderFloat64 shaderInt16 imageCubeArray shaderImageGatherExtended shaderResourceMinLod "
    "shaderStorageImageMultisample shaderStorageImageWriteWithoutFormat sampleRateShading independentBlend "
    "dualSrcBlend depthClamp shaderClipDistance shaderCullDistance wideLines largePoints fragmentStoresAndAtomics"
)


@functools.cache
def device():
    return Device()


def for_nirshade(resources):
    return {(0, i): item.pixels if isinstance(item, StorageImage) else item for i, item in enumerate(resources)}


class Device:
    def __init__(self):
        import vulkan as vk

        self.vk = vk
        self.stages = []  # which own their names, though other structures copy them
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
        features = vk.VkPhysicalDeviceFeatures(**dict.fromkeys(FEATURES.split(), 1))
        borders = vk.VkPhysicalDeviceCustomBorderColorFeaturesEXT(
            customBorderColors=1, customBorderColorWithoutFormat=1
        )
        queues = [vk.VkDeviceQueueCreateInfo(queueFamilyIndex=0, pQueuePriorities=[1.0])]
        info = vk.VkDeviceCreateInfo(
            pNext=borders, pQueueCreateInfos=queues, pEnabledFeatures=[features],
            ppEnabledExtensionNames=["VK_EXT_custom_border_color", "VK_KHR_sampler_mirror_clamp_to_edge"],
        )  # fmt: skip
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
        uses = "STORAGE_BUFFER UNIFORM_TEXEL_BUFFER VERTEX_BUFFER INDEX_BUFFER TRANSFER_SRC TRANSFER_DST"
        usage = sum(getattr(vk, f"VK_BUFFER_USAGE_{use}_BIT") for use in uses.split())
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

    def do(self, *step):
        self.submit(self.record(step))

    def stage(self, name, module):
        code, bit = self.create("ShaderModule", codeSize=len(module), pCode=module), f"VK_SHADER_STAGE_{name}_BIT"
        self.stages.append(
            self.vk.VkPipelineShaderStageCreateInfo(stage=getattr(self.vk, bit), module=code, pName="main")
        )
        return self.stages[-1]

    def run(self, module, groups, resources):
        """What each resource, at set 0 and its place in the list, holds afterwards."""
        job = Job(self, groups, resources)
        job.compile(module)
        job.run()
        return job.results()


class Bindings:
    """A descriptor set. `readers` give each resource's contents, and a dict is a descriptor that is ready made."""

    def __init__(self, device, resources):
        vk, self.device, self.readers, self.input_attachments = device.vk, device, [], []
        descriptors = [self.describe(item) for item in resources or [np.zeros(4)]]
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

    def describe(self, item):
        vk, device = self.device.vk, self.device
        if isinstance(item, dict):
            return item
        if isinstance(item, np.ndarray):
            buffer, view = device.buffer(item)
            self.readers.append(view.copy)
            info = vk.VkDescriptorBufferInfo(buffer, 0, item.nbytes)
            return {"descriptorType": vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, "pBufferInfo": [info]}
        if not isinstance(item, StorageImage):
            self.readers.append(item.levels[0].copy)
            return self.describe_texture(item, getattr(item, "dim", "2D"), bool(getattr(item, "prefix", "")))
        is_input = isinstance(item, InputAttachment)
        image = Image(device, [item.pixels], item.dim, "INPUT_ATTACHMENT" if is_input else "STORAGE", item.format)
        self.readers.append(image.download)
        self.input_attachments += [image] * is_input
        return image.descriptor("INPUT_ATTACHMENT" if is_input else "STORAGE_IMAGE")

    def describe_texture(self, texture, dim, is_integer):
        vk, device, format = self.device.vk, self.device, format_name(texture.levels[0], is_integer, texture.srgb)
        if dim == "Buffer":
            buffer, texels = device.buffer(texture.levels[0])
            view = device.create(
                "BufferView", buffer=buffer, format=getattr(vk, f"VK_FORMAT_{format}"), range=texels.nbytes
            )
            return {"descriptorType": vk.VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER, "pTexelBufferView": [view]}
        image = Image(device, texture.levels, dim, "SAMPLED", format, texture.swizzle)
        sampler = create_sampler(device, texture, image.is_depth, is_integer)
        return image.descriptor("COMBINED_IMAGE_SAMPLER", sampler=sampler)

    def bind(self, point, pipeline):
        return ("BindPipeline", point, pipeline), ("BindDescriptorSets", point, self.layout, 0, 1, self.sets, 0, None)


class Job:
    def __init__(self, device, groups, resources):
        self.device, self.groups, self.bindings = device, [*groups, 1, 1][:3], Bindings(device, resources)

    def compile(self, module):
        vk, device = self.device.vk, self.device
        info = vk.VkComputePipelineCreateInfo(stage=device.stage("COMPUTE", module), layout=self.bindings.layout)
        (pipeline,) = vk.vkCreateComputePipelines(device.handle, None, 1, [info], None)
        steps = self.bindings.bind(vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipeline)
        self.recorded = device.record(*steps, ("Dispatch", *self.groups))

    def run(self):
        self.device.submit(self.recorded)

    def results(self):
        return [read() for read in self.bindings.readers]
