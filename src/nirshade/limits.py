"""The sizes past which a shader is refused. docs/limits.md lists them for users."""

from nirshade.hints import Final

FILE_BYTES: Final = 1 << 28  # of any shader, script or picture; for text that is given as a string, its characters
NESTING: Final = 1023  # of control flow; SPIR-V's own universal limit
TYPE_NESTING: Final = 255
TYPE_MEMBERS: Final = 1 << 17  # counting those of nested structs
ARRAY_EXTENT: Final = (1 << 32) - 1  # a length, stride or offset; SPIR-V has a word for each
CALL_DEPTH: Final = 256
CONSTANT_PARTS: Final = 1 << 20  # elements of one constant array
CONSTANT_SCALARS: Final = 1 << 24  # in one constant, whose parts may be shared
SPLIT_SCALARS: Final = 1 << 20  # in a value that is taken apart, to compare it or to change its layout
INLINED_INSTRUCTIONS: Final = 500_000
VALUE_SCALARS: Final = 1 << 14  # in one array or struct that the CPU back end loads or stores whole
WORKGROUP_INVOCATIONS: Final = 1 << 14
SHARED_BYTES: Final = 1 << 24
PRIVATE_BYTES: Final = 1 << 20  # of one invocation's arrays
REFERENT_BYTES: Final = 1 << 48  # of what a buffer reference refers to, so that no offset wraps around
DESCRIPTORS: Final = 1 << 16  # in one array of resources that is bound for running
SOURCE_CHARACTERS: Final = 1 << 26  # of GLSL, with all that it includes
SOURCE_TOKENS: Final = 1 << 22
INCLUDE_DEPTH: Final = 200
INCLUDES: Final = 1 << 14
MACRO_TOKENS: Final = 1 << 19  # that one use of a macro expands to
EXPANDED_TOKENS: Final = 1 << 22  # that all of them do, with the files that are included again
EXPANSION: Final = 8  # of those for each token written, past MACRO_TOKENS, so that a small bomb is soon refused
EXPRESSION_NESTING: Final = 256  # of brackets, operators and macro arguments
ERRORS: Final = 50  # after which a compile gives up
