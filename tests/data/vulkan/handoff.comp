#version 460
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
// expect: MakePointerAvailable MakePointerVisible MakeTexelAvailable VolatileTexel VulkanMemoryModelDeviceScope
layout(local_size_x = 8) in;
layout(binding = 0) buffer Mail { devicecoherent uvec2 letter; nonprivate uint note; volatile uint bell; uint flag; };
layout(binding = 1, r32ui) workgroupcoherent uniform uimage2D board;
layout(binding = 2, r32ui) volatile uniform uimage2D clock;
shared uint turn;

void main() {
    letter.y = turn + note;
    atomicStore(flag, 1u, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsRelease | gl_SemanticsMakeAvailable);
    controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
    while (atomicLoad(flag, gl_ScopeQueueFamily, gl_StorageSemanticsBuffer, gl_SemanticsAcquire) < bell) {}
    imageStore(board, ivec2(letter), imageLoad(clock, ivec2(0)));
    turn = imageAtomicCompSwap(board, ivec2(1), 0u, 1u, gl_ScopeWorkgroup, 0, 0, 0, 0) + atomicAdd(bell, 1u);
    memoryBarrierBuffer();
}
