"""Variable modes and shader stages."""

from __future__ import annotations

from nirshade.hints import Final

MODES: Final[dict[str, Mode]] = {}


class Mode:
    """Where a variable lives. Nothing in a `read_only` mode changes while a shader runs."""

    __slots__ = ("is_interface", "name", "read_only", "storage_class")

    def __init__(self, name: str, storage_class: str, read_only: bool = False, is_interface: bool = True) -> None:
        self.name = name
        self.storage_class = storage_class
        self.read_only = read_only
        self.is_interface = is_interface
        MODES[name] = self


# Where modes share a storage class, the first is the usual one.
SHADER_IN: Final = Mode("shader_in", "Input", read_only=True)
SYSTEM_VALUE: Final = Mode("system_value", "Input", read_only=True)
SHADER_OUT: Final = Mode("shader_out", "Output")
UNIFORM: Final = Mode("uniform", "UniformConstant", read_only=True)
IMAGE: Final = Mode("image", "UniformConstant", read_only=True)  # the handle; its texels do change
MEM_UBO: Final = Mode("mem_ubo", "Uniform", read_only=True)
MEM_SSBO: Final = Mode("mem_ssbo", "StorageBuffer")
MEM_PUSH_CONST: Final = Mode("mem_push_const", "PushConstant", read_only=True)
ATOMIC_COUNTER: Final = Mode("atomic_counter", "AtomicCounter")
TILE_IMAGE: Final = Mode("tile_image", "TileImageEXT", read_only=True)
MEM_GLOBAL: Final = Mode("mem_global", "PhysicalStorageBuffer")  # has no variables: a deref_cast leads there
MEM_TASK_PAYLOAD: Final = Mode("mem_task_payload", "TaskPayloadWorkgroupEXT")
RAY_PAYLOAD: Final = Mode("ray_payload", "RayPayloadKHR")
RAY_PAYLOAD_IN: Final = Mode("ray_payload_in", "IncomingRayPayloadKHR")
RAY_HIT_ATTRIB: Final = Mode("ray_hit_attrib", "HitAttributeKHR")
CALLABLE_DATA: Final = Mode("callable_data", "CallableDataKHR")
CALLABLE_DATA_IN: Final = Mode("callable_data_in", "IncomingCallableDataKHR")
SHADER_RECORD: Final = Mode("shader_record", "ShaderRecordBufferKHR", read_only=True)
MEM_SHARED: Final = Mode("mem_shared", "Workgroup", is_interface=False)  # those that are blocks alias one another
MEM_CONSTANT: Final = Mode("mem_constant", "", read_only=True, is_interface=False)  # in the CPU back end only
SHADER_TEMP: Final = Mode("shader_temp", "Private", is_interface=False)
FUNCTION_TEMP: Final = Mode("function_temp", "Function", is_interface=False)
# What one shader hands to another that it starts or calls.
PAYLOADS: Final = (MEM_TASK_PAYLOAD, RAY_PAYLOAD, RAY_PAYLOAD_IN, RAY_HIT_ATTRIB, CALLABLE_DATA, CALLABLE_DATA_IN)


class Stage:
    __slots__ = ("execution_model", "has_workgroups", "mesa_name", "name")

    def __init__(self, name: str, mesa_name: str, execution_model: str, has_workgroups: bool = False) -> None:
        self.name = name
        self.mesa_name = mesa_name
        self.execution_model = execution_model
        self.has_workgroups = has_workgroups


VERTEX: Final = Stage("vert", "MESA_SHADER_VERTEX", "Vertex")
TESS_CTRL: Final = Stage("tesc", "MESA_SHADER_TESS_CTRL", "TessellationControl")
TESS_EVAL: Final = Stage("tese", "MESA_SHADER_TESS_EVAL", "TessellationEvaluation")
GEOMETRY: Final = Stage("geom", "MESA_SHADER_GEOMETRY", "Geometry")
FRAGMENT: Final = Stage("frag", "MESA_SHADER_FRAGMENT", "Fragment")
COMPUTE: Final = Stage("comp", "MESA_SHADER_COMPUTE", "GLCompute", has_workgroups=True)
STAGES: Final = (
    VERTEX,
    TESS_CTRL,
    TESS_EVAL,
    GEOMETRY,
    FRAGMENT,
    COMPUTE,
    Stage("task", "MESA_SHADER_TASK", "TaskEXT", has_workgroups=True),
    Stage("mesh", "MESA_SHADER_MESH", "MeshEXT", has_workgroups=True),
    Stage("rgen", "MESA_SHADER_RAYGEN", "RayGenerationKHR"),
    Stage("rint", "MESA_SHADER_INTERSECTION", "IntersectionKHR"),
    Stage("rahit", "MESA_SHADER_ANY_HIT", "AnyHitKHR"),
    Stage("rchit", "MESA_SHADER_CLOSEST_HIT", "ClosestHitKHR"),
    Stage("rmiss", "MESA_SHADER_MISS", "MissKHR"),
    Stage("rcall", "MESA_SHADER_CALLABLE", "CallableKHR"),
)
