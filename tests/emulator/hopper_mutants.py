"""Takes one wait, fence or barrier at a time out of a Hopper kernel's PTX."""

import re

# Each kind's instruction, and what takes its place.
KINDS = {
    "mbarrier wait": (r"mbarrier\.try_wait\S+\s+([%\w]+),[^;]*;", r"setp.eq.u32 \1, 0, 0;"),
    "mbarrier fence": (r"fence\.mbarrier_init[^;]*;", ""),
    "cluster arrival": (r"barrier\.cluster\.arrive[^;]*;", ""),
    "cluster wait": (r"barrier\.cluster\.wait[^;]*;", ""),
    "barrier": (r"\bbar(\.warp)?\.sync[^;]*;", ""),
    "proxy fence": (r"fence\.proxy\.async[^;]*;", ""),
    "bulk commit": (r"cp\.async\.bulk\.commit_group;", ""),
    "bulk wait": (r"cp\.async\.bulk\.wait_group[^;]*;", ""),
    "wgmma fence": (r"wgmma\.fence[^;]*;", ""),
    "wgmma commit": (r"wgmma\.commit_group[^;]*;", ""),
    "wgmma wait": (r"wgmma\.wait_group[^;]*;", ""),
}


def sites(ptx):
    """(kind, number) for each, numbered in the order of the text."""
    return [(kind, n) for kind, (pattern, _) in KINDS.items() for n in range(len(re.findall(pattern, ptx)))]


def without(ptx, site):
    pattern, replacement = KINDS[site[0]]
    found = list(re.finditer(pattern, ptx))[site[1]]
    return ptx[: found.start()] + found.expand(replacement) + ptx[found.end() :]
