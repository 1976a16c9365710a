"""The two functions through which a kernel's threads work together, as LLVM IR."""

from __future__ import annotations

from typing import Final

from nirshade.cpu import abi

POLL_AFTER: Final = 1 << 27  # roughly cycles
# preserve_allcc would not do: LLVM ends such a function with vzeroupper, which wipes half of each register it saved.
CONVENTION: Final = "preserve_mostcc"


def _word(name: str, number: int) -> str:
    return f"%{name}.at = getelementptr i64, ptr %control, i64 {number}\n  %{name} = load i64, ptr %{name}.at"


# Takes the next chunk of work items. Returns how many it has, and stores the first one's x, y and z.
CLAIM: Final = f"""
define {CONVENTION} i64 @nirshade.claim(ptr %control, ptr %place) nounwind {{
  {_word("total", abi.ITEMS)}
  {_word("chunk", abi.CHUNK)}
  {_word("width", abi.ITEMS_X)}
  {_word("height", abi.ITEMS_Y)}
  %next = getelementptr i64, ptr %control, i64 {abi.NEXT_ITEM}
  %first = atomicrmw add ptr %next, i64 %chunk monotonic
  %row = udiv i64 %first, %width
  %x = urem i64 %first, %width
  %y = urem i64 %row, %height
  %z = udiv i64 %row, %height
  %y.at = getelementptr i64, ptr %place, i64 1
  %z.at = getelementptr i64, ptr %place, i64 2
  store i64 %x, ptr %place
  store i64 %y, ptr %y.at
  store i64 %z, ptr %z.at
  %rest = call i64 @llvm.usub.sat.i64(i64 %total, i64 %first)
  %count = call i64 @llvm.umin.i64(i64 %chunk, i64 %rest)
  ret i64 %count
}}
"""

# Returns whether to stop, and doubles the time until the next poll. Only the thread that called dispatch has a
# callback, which goes into Python, where Ctrl-C and the clock are.
POLL: Final = f"""
define {CONVENTION} i1 @nirshade.poll(ptr %control, ptr %callback, ptr %refill) nounwind {{
entry:
  %last = load i32, ptr %refill
  %twice = shl i32 %last, 1
  %next = call i32 @llvm.umin.i32(i32 %twice, i32 {POLL_AFTER})
  store i32 %next, ptr %refill
  %flag = getelementptr i64, ptr %control, i64 {abi.CANCELLED}
  %is_worker = icmp eq ptr %callback, null
  br i1 %is_worker, label %read, label %ask
ask:
  call void %callback()
  br label %read
read:
  %cancelled = load atomic i64, ptr %flag monotonic, align 8
  %stop = icmp ne i64 %cancelled, 0
  ret i1 %stop
}}
"""
