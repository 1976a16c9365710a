"""The operations that shape a program: composites, derefs and control flow."""

from nirshade.hints import Final
from nirshade.nir.op import CAN_ELIMINATE, CAN_REORDER, PURE, Index, define

MOV: Final = define("alu", "mov", "* -> *", PURE, "CopyObject")
BITCAST: Final = define("alu", "bitcast", "* -> *", PURE, "Bitcast")
# The same members and elements under another layout.
COPY_LOGICAL: Final = define("alu", "copy_logical", "* -> *", PURE, "CopyLogical")
# A vector from scalars and shorter vectors; a matrix, array or struct from its children.
VEC: Final = define("alu", "vec", "* * ... -> *", PURE, "CompositeConstruct")
COMPOSITE: Final = define("alu", "composite", "... -> *", PURE, "CompositeConstruct")
# The indices pick from the components of one vector, or of two laid end to end.
SWIZZLE: Final = define("alu", "swizzle", "* ... -> *", PURE, "VectorShuffle", None)
# The indices are a path of children. insert takes the composite, then the part.
EXTRACT: Final = define("alu", "extract", "* -> *", PURE, "CompositeExtract", None)
INSERT: Final = define("alu", "insert", "* * -> *", PURE, "CompositeInsert", None)

# An index may be in range only under the condition that guards it.
DEREF_ARRAY: Final = define("deref", "deref_array", "* i?x1 -> *", CAN_ELIMINATE | CAN_REORDER)
DEREF_PTR_AS_ARRAY: Final = define(
    "deref", "deref_ptr_as_array", "* i?x1 -> *", CAN_ELIMINATE | CAN_REORDER, indices=(Index("stride"),)
)
DEREF_STRUCT: Final = define("deref", "deref_struct", "* -> *", PURE, indices=(Index("member"),))
# The same address as another type: a reference, a pointer to global memory, a 64-bit integer or two 32-bit halves.
DEREF_CAST: Final = define("cast", "deref_cast", "* -> *", PURE)

# The source is the default.
SPEC_CONSTANT: Final = define("control", "spec_constant", "* -> *", indices=(Index("id"),))
PHI: Final = define("control", "phi", "... -> *", CAN_ELIMINATE)
CALL: Final = define("control", "call", "... -> *")

# A construct's indices are its hints, as SPIR-V's selection or loop control: a mask, then its parameters.
IF: Final = define("control", "if", "bx1", indices=None)
LOOP: Final = define("control", "loop", "", indices=None)
SWITCH: Final = define("control", "switch", "u?x1", indices=None)

BREAK: Final = define("control", "break", "...")  # to the merge of an enclosing construct
CONTINUE: Final = define("control", "continue", "...")  # to the continue list of an enclosing loop
REPEAT: Final = define("control", "repeat", "...")  # from the end of a continue list to the top of its loop
FALLTHROUGH: Final = define("control", "fallthrough", "...")  # from the end of a case to the next
RETURN: Final = define("control", "return", "...")
UNREACHABLE: Final = define("control", "unreachable", "")
