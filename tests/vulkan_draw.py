"""Drawing on a Vulkan device, with the arguments of `nirshade.draw`."""

import numpy as np
from vulkan_device import Bindings
from vulkan_images import Image, format_name

TOPOLOGIES = {"points": "point_list", "lines": "line_list", "triangles": "triangle_list"}
DEFAULTS = {
    "topology": "triangles", "instances": 1, "indices": None, "primitive_restart": False, "viewport": None,
    "scissor": None, "cull": None, "front_face": "ccw", "line_width": 1, "depth_test": "less", "depth_write": True,
    "depth_clamp": False, "blend": None, "blend_constant": (0, 0, 0, 0), "color_mask": "rgba", "sample_shading": False,
    "alpha_to_coverage": False,
}  # fmt: skip


class Drawing:
    """`attributes` and `resources` are lists, by location and by binding. `blend` is a Blend, or a list of them."""

    def __init__(self, device, vertex, fragment, attributes, resources, color, depth=None, **state):
        assert state.keys() <= DEFAULTS.keys()
        self.device, self.vk, self.state = device, device.vk, DEFAULTS | state
        self.bindings = Bindings(device, resources)
        self.colors = [self.target(target, "COLOR", "") for target in color]
        self.depths = [] if depth is None else [self.target(depth[..., None], "DEPTH_STENCIL", "Shadow")]
        self.size = self.colors[0].extent(0)[:2]
        self.render_pass, begin = self.begin_pass()
        buffers, indices = [device.buffer(array)[0] for array in attributes], self.state["indices"]
        steps = [("Draw", len(attributes[0]), self.state["instances"], 0, 0)]
        if indices is not None:
            steps = [
                ("BindIndexBuffer", device.buffer(indices.astype("u4"))[0], 0, self.vk.VK_INDEX_TYPE_UINT32),
                ("DrawIndexed", indices.size, self.state["instances"], 0, 0, 0),
            ]
        self.recorded = device.record(
            ("BeginRenderPass", begin, 0),
            *self.bindings.bind(self.vk.VK_PIPELINE_BIND_POINT_GRAPHICS, self.pipeline(vertex, fragment, attributes)),
            ("BindVertexBuffers", 0, len(buffers), buffers, [0] * len(buffers)),
            *steps,
            ("EndRenderPass",),
        )

    def named(self, prefix, name):
        return getattr(self.vk, f"VK_{prefix}_{name.upper()}")

    def target(self, target, usage, suffix):
        array = target if isinstance(target, np.ndarray) else target.levels[0]
        format = format_name(array, is_srgb=getattr(target, "srgb", False))
        return Image(self.device, [array], "2D" + "MS" * (array.ndim == 4) + suffix, f"{usage}_ATTACHMENT", format)

    def begin_pass(self):
        vk, device, inputs = self.vk, self.device, self.bindings.input_attachments
        images, general = self.colors + self.depths + inputs, vk.VK_IMAGE_LAYOUT_GENERAL
        attachments = [
            vk.VkAttachmentDescription(0, image.format, image.samples, initialLayout=general, finalLayout=general)
            for image in images
        ]
        colors, depths, inputs = (
            [vk.VkAttachmentReference(images.index(image), general) for image in group] or None
            for group in (self.colors, self.depths, inputs)
        )
        subpass = vk.VkSubpassDescription(
            pColorAttachments=colors, pDepthStencilAttachment=depths, pInputAttachments=inputs
        )
        render_pass = device.create("RenderPass", pAttachments=attachments, pSubpasses=[subpass])
        (width, height), views = self.size, [image.view for image in images]
        frame = device.create(
            "Framebuffer", renderPass=render_pass, pAttachments=views, width=width, height=height, layers=1
        )
        area = self.rectangle(0, 0, width, height)
        return render_pass, vk.VkRenderPassBeginInfo(renderPass=render_pass, framebuffer=frame, renderArea=area)

    def rectangle(self, x, y, width, height):
        return self.vk.VkRect2D(self.vk.VkOffset2D(x, y), self.vk.VkExtent2D(width, height))

    def blending(self, location):
        blend, mask = (self.state[name] for name in ("blend", "color_mask"))
        blend, mask = (given[location] if isinstance(given, list) else given for given in (blend, mask))
        names = (
            [*blend[:3], *[own or common for common, own in zip(blend[:3], blend[3:], strict=True)]] if blend else []
        )
        fields = [self.named("BLEND_OP" if i % 3 == 2 else "BLEND_FACTOR", name) for i, name in enumerate(names)]
        bits = sum(1 << "rgba".index(letter) for letter in mask)
        return self.vk.VkPipelineColorBlendAttachmentState(bool(blend), *fields, colorWriteMask=bits)

    def pipeline(self, vertex, fragment, attributes):
        vk, state, whole = self.vk, self.state, (0, 0, *self.size)
        formats = [self.named("FORMAT", format_name(array)) for array in attributes]
        parts = {
            "VertexInput": {
                "pVertexBindingDescriptions": [
                    vk.VkVertexInputBindingDescription(i, array[0].nbytes) for i, array in enumerate(attributes)
                ],
                "pVertexAttributeDescriptions": [
                    vk.VkVertexInputAttributeDescription(i, i, format) for i, format in enumerate(formats)
                ],
            },
            "InputAssembly": {
                "topology": self.named("PRIMITIVE_TOPOLOGY", TOPOLOGIES.get(state["topology"], state["topology"])),
                "primitiveRestartEnable": state["primitive_restart"],
            },
            "Viewport": {
                "pViewports": [vk.VkViewport(*[*(state["viewport"] or whole), 0, 1][:6])],
                "pScissors": [self.rectangle(*state["scissor"] or whole)],
            },
            "Rasterization": {
                "cullMode": [None, "front", "back", "both"].index(state["cull"]),
                "frontFace": state["front_face"] == "cw",
                "lineWidth": state["line_width"],
                "depthClampEnable": state["depth_clamp"],
            },
            "Multisample": {
                "rasterizationSamples": self.colors[0].samples,
                "sampleShadingEnable": state["sample_shading"],
                "minSampleShading": 1,
                "alphaToCoverageEnable": state["alpha_to_coverage"],
            },
            "DepthStencil": {
                "depthTestEnable": bool(self.depths),
                "depthWriteEnable": state["depth_write"],
                "depthCompareOp": self.named("COMPARE_OP", state["depth_test"]),
            },
            "ColorBlend": {
                "pAttachments": [self.blending(location) for location in range(len(self.colors))],
                "blendConstants": list(state["blend_constant"]),
            },
        }
        info = vk.VkGraphicsPipelineCreateInfo(
            pStages=[self.device.stage("VERTEX", vertex), self.device.stage("FRAGMENT", fragment)],
            layout=self.bindings.layout,
            renderPass=self.render_pass,
            **{
                f"p{name}State": getattr(vk, f"VkPipeline{name}StateCreateInfo")(**part) for name, part in parts.items()
            },
        )
        return vk.vkCreateGraphicsPipelines(self.device.handle, None, 1, [info], None)[0]

    def run(self):
        self.device.submit(self.recorded)
        return self

    def results(self):
        """The colour targets, then any depth target."""
        return [image.download() for image in self.colors] + [image.download()[..., 0] for image in self.depths]

    def resolved(self):
        """Of the first colour target."""
        vk, source = self.vk, self.colors[0]
        result = Image(self.device, [source.levels[0][:, :, 0]], "2D", "SAMPLED", source.format_name)
        part = vk.VkImageSubresourceLayers(source.aspect, 0, 0, 1)
        region = vk.VkImageResolve(srcSubresource=part, dstSubresource=part, extent=vk.VkExtent3D(*self.size, 1))
        self.device.do("ResolveImage", source.handle, source.layout, result.handle, result.layout, 1, [region])
        return result.download()
