"""Compares nirshade's reflection JSON with that of `spirv-cross --reflect`.

usage: spirv_cross.py FOLDER   (every .spv under it that both can read)
"""

import json
import re
import subprocess
import sys
from pathlib import Path
from unittest.mock import ANY

import nirshade

GROUPS = {
    "ubos": {"uniform_buffer"},
    "ssbos": {"storage_buffer"},
    "textures": {"combined_image_sampler"},
    "separate_images": {"sampled_image"},
    "separate_samplers": {"sampler"},
    "images": {"storage_image", "storage_texel_buffer"},
    "subpass_inputs": {"input_attachment"},
}


def split_type(name):
    return name.partition("[")[0], [int(length or 0) for length in re.findall(r"\[(\d*)\]", name)]


def our_members(members):
    return [
        (
            member["offset"],
            split_type(member["type"])[1],
            member.get("array_stride"),
            member.get("matrix_stride"),
            bool(member.get("row_major")),
            our_members(member["members"]) if "members" in member else split_type(member["type"])[0],
            member["name"] or f"_m{i}",
        )
        for i, member in enumerate(members)
    ]


def their_lengths(item, constants):
    """Where a specialization constant gives a length, spirv-cross has its SPIR-V id, and no value for an expression."""
    pairs = zip(item.get("array", []), item.get("array_size_is_literal", []), strict=True)
    return [length if is_literal else constants.get(length, ANY) for length, is_literal in pairs][::-1]


def their_members(theirs, name):
    types = theirs["types"]
    constants = {item["variable_id"]: item["default_value"] for item in theirs.get("specialization_constants", [])}
    return [
        (
            member["offset"],
            their_lengths(member, constants),
            member.get("array_stride"),
            member.get("matrix_stride"),
            bool(member.get("row_major")),
            their_members(theirs, member["type"]) if member["type"] in types else member["type"],
            member["name"],
        )
        for member in types[name]["members"]
    ]


def summaries(ours, theirs):
    """Pairs of what each says of the same thing."""
    types = theirs.get("types", {})
    yield "stage", ours["stage"], theirs["entryPoints"][0]["mode"]
    yield "workgroup size", ours.get("workgroup_size"), theirs["entryPoints"][0].get("workgroup_size")
    for side in ("inputs", "outputs"):
        yield (
            side,
            sorted(
                (
                    item["location"],
                    *(("", "") if "members" in item else (item["name"], split_type(item["type"])[0])),
                    split_type(item["type"])[1],
                )
                for item in ours[side]
            ),
            sorted(
                (
                    item.get("location", 0),
                    *(("", "") if item["type"] in types else (item["name"], item["type"])),
                    item.get("array", [])[::-1],
                )
                for item in theirs.get(side, [])
            ),
        )
    found = [(group, item) for group in GROUPS for item in theirs.get(group, [])]
    yield (
        "resources",
        sorted(
            (
                item["set"],
                item["binding"],
                item.get("array", []),
                item.get("size", 0),
                item.get("format", ""),
                our_members(item.get("members", [])),
            )
            for item in ours["resources"]
        ),
        sorted(
            (
                item["set"],
                item["binding"],
                item.get("array", [])[::-1],
                item.get("block_size", 0),
                item.get("format", ""),
                their_members(theirs, item["type"]) if item["type"] in types else [],
            )
            for _, item in found
        ),
    )
    for group, item in found:
        here = [mine for mine in ours["resources"] if (mine["set"], mine["binding"]) == (item["set"], item["binding"])]
        yield (
            f"kind of {item['name']}",
            any(mine["kind"] in {*GROUPS[group], "uniform_texel_buffer"} for mine in here),
            True,
        )
        yield (
            f"name of {item['name']}",
            any(item["name"] in (mine["name"], mine.get("instance")) for mine in here),
            True,
        )
    yield (
        "push constants",
        [our_members(block["members"]) for block in ours["push_constants"]],
        [their_members(theirs, block["type"]) for block in theirs.get("push_constants", [])],
    )
    yield (
        "specialization constants",
        sorted((item["id"], item["type"], round(item["default"], 5)) for item in ours["spec_constants"]),
        sorted(
            (item["id"], item["type"], round(item["default_value"], 5))
            for item in theirs.get("specialization_constants", [])
        ),
    )


def differences(ours, theirs):
    return [f"{what}: {mine} but {other}" for what, mine, other in summaries(ours, theirs) if mine != other]


def main(folder):
    agreed = total = 0
    for path in sorted(Path(folder).rglob("*.spv")):
        peer = subprocess.run(["spirv-cross", path, "--reflect"], capture_output=True)
        try:
            ours, theirs = json.loads(nirshade.load(path).reflect().to_json()), json.loads(peer.stdout)
        except (nirshade.CompileError, ValueError):
            continue
        found = differences(ours, theirs)
        agreed, total = agreed + (not found), total + 1
        print(*[f"{path}: {difference}\n" for difference in found], sep="", end="")
    print(f"{agreed} of {total} modules agree")
    return agreed < total


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
