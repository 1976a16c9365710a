#version 460
#extension GL_EXT_ray_query : require
#extension GL_EXT_ray_tracing_position_fetch : require
#extension GL_EXT_nonuniform_qualifier : require
// expect: OpRayQueryInitializeKHR OpRayQueryGenerateIntersectionKHR OpRayQueryGetIntersectionTriangleVertexPositionsKHR
layout(binding = 0) uniform accelerationStructureEXT scenes[];
layout(location = 0) in vec3 point;
layout(location = 1) flat in int scene;
layout(location = 0) out vec3 color;
rayQueryEXT spare;

bool finish(rayQueryEXT query) {
    while (rayQueryProceedEXT(query)) {
        if (rayQueryGetIntersectionTypeEXT(query, false) == gl_RayQueryCandidateIntersectionAABBEXT)
            rayQueryGenerateIntersectionEXT(query, rayQueryGetRayTMinEXT(query));
        else rayQueryConfirmIntersectionEXT(query);
    }
    return rayQueryGetIntersectionTypeEXT(query, true) != gl_RayQueryCommittedIntersectionNoneEXT;
}

void main() {
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scenes[nonuniformEXT(scene)], gl_RayFlagsNoneEXT, 0xff, point, 0.1, vec3(0, 1, 0), 99.0);
    rayQueryInitializeEXT(spare, scenes[0], gl_RayFlagsNoneEXT, 0xff, point, 0.1, vec3(1, 0, 0), 99.0);
    vec3 corners[3];
    if (finish(query) && finish(spare)) rayQueryGetIntersectionTriangleVertexPositionsEXT(query, true, corners);
    color = rayQueryGetIntersectionObjectToWorldEXT(query, true) * vec4(corners[2], 1);
}
