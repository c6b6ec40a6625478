"""Finds x86-64 instructions that need an aligned address and could be given a user's array.

A compiler can emit one wrongly, and then only a CPU with that instruction set crashes. This check
reads the disassembly, so it covers every back end on any machine:

    python -m tests.native.machine_code ascend_ops/_ascend_ops.abi3.so

The compiler lays out the stack and static data, so it knows their alignment. Every other address
counts as a user's. Streamed stores are let through: only `v_stream` and `stream_copy` make them,
at addresses that are checked first. tests/kernels/test_alignment.py exercises those checks.
"""

import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

# What a register or a stack slot can be known to hold. An OWN address plus a DISTANCE, such as a
# user's pointer minus an OWN address, can lead anywhere, so distances are tracked too.
OWN, DISTANCE = "an address in the stack or static data", "a distance from such an address"

ARGUMENTS = {"rdi", "rsi", "rdx", "rcx", "r8", "r9"}
LOST_IN_A_CALL = ARGUMENTS | {"rax", "r10", "r11"}
FULL_REGISTER = {
    **{part: f"r{x}x" for x in "abcd" for part in (f"r{x}x", f"e{x}x", f"{x}x", f"{x}l", f"{x}h")},
    **{part: f"r{x}" for x in ("si", "di", "bp", "sp") for part in (f"r{x}", f"e{x}", x, f"{x}l")},
    **{f"r{n}{suffix}": f"r{n}" for n in range(8, 16) for suffix in ("", "d", "w", "b")},
}
ADDRESS = re.compile(r"(-?0x\w+)?\((?:%(\w+))?(?:,%(\w+),(\d))?\)")
PREFIXES = re.compile(r"^((lock|rep\w*|notrack|bnd|data16|addr32|cs|ds|{e?vex}) +)+")
ALIGNED_MOVE = re.compile(r"v?mov(ap[sd]|dqa(32|64)?|ntdqa)")
STREAMED_STORE = re.compile(r"v?movnt(dq|p[sd])")
# Before AVX, any instruction that reads or writes 16 bytes needs alignment, but for three moves.
SSE_AT_ANY_ADDRESS = re.compile(
    r"mov(up[sd]|dqu|[dq]|[lh]p[sd]|ddup)|lddqu|(?!p)\w+s[sd][lq]?|cvtt?s[sd]2si|cvt(ps|dq)2pd"
    r"|p(insr|extr|mov[sz]x)\w+|(insert|extract)ps"
)
WRITES_NO_OPERAND = re.compile(r"cmp[bwlq]?|test[bwlq]?|bt[wlq]?|nop\w*|prefetch\w+|j\w+")
WRITES_RAX_AND_RDX = re.compile(r"i?(mul|div)[bwlq]?|cqto|cltd|cltq|cwtl|cpuid|xgetbv|cmpxchg\w*")


class Instruction(NamedTuple):
    function: str
    address: int
    mnemonic: str
    operands: list[str]

    def __str__(self):
        return f"{self.address:x} in {self.function}: {self.mnemonic} {','.join(self.operands)}"


def parse(listing):
    """Read the output of `objdump --disassemble --no-show-raw-insn`."""
    instructions, function = [], None
    for line in listing.splitlines():
        if heading := re.fullmatch(r"\w+ <(.+)>:", line):
            function = heading[1]
        elif body := re.match(r" *(\w+):\s+([^#<]+)", line):
            mnemonic, _, rest = PREFIXES.sub("", body[2].strip()).partition(" ")
            operands = re.findall(r"(?:\([^)]*\)|[^,\s])+", rest)
            instructions.append(Instruction(function, int(body[1], 16), mnemonic, operands))
    return instructions


def needs_alignment(instruction):
    mnemonic, operands = instruction.mnemonic, "".join(instruction.operands)
    is_sse = "%xmm" in operands and not mnemonic.startswith("v")
    if STREAMED_STORE.fullmatch(mnemonic):
        return False
    return "(" in operands and bool(
        ALIGNED_MOVE.fullmatch(mnemonic) or (is_sse and not SSE_AT_ANY_ADDRESS.fullmatch(mnemonic))
    )


def place_of(operand):
    """Name the register or stack slot that an operand is, if it is one."""
    if operand.startswith("%"):
        return FULL_REGISTER.get(operand[1:])
    address = ADDRESS.match(operand)
    if address and address[2] in ("rsp", "rbp") and not address[3]:
        return address[2], int(address[1] or "0", 16)
    return None


def kind_of_sum(*kinds):
    return DISTANCE if DISTANCE in kinds else OWN if kinds.count(OWN) == 1 else None


def kind_of_address(operand, known):
    _, base, index, scale = ADDRESS.search(operand).groups()
    if base in ("rip", "rsp"):
        return kind_of_sum(OWN, known.get(index))
    scaled_address = known.get(index) == OWN and scale != "1"
    return kind_of_sum(known.get(base), None if scaled_address else known.get(index))


def kind_written(instruction, known):
    """Say what an instruction leaves in its last operand."""
    mnemonic, operands = instruction.mnemonic.removesuffix("q"), instruction.operands
    kinds = [OWN if operand == "%rsp" else known.get(place_of(operand)) for operand in operands]
    if mnemonic == "lea":
        return kind_of_address(operands[0], known)
    if mnemonic == "mov":
        return kinds[0]
    if mnemonic == "add":
        return kind_of_sum(*kinds)
    if mnemonic in ("sub", "neg") and kinds[0]:
        # The length of a part of the stack is an ordinary number.
        return None if kinds == [OWN, OWN] else DISTANCE
    if mnemonic in ("sub", "inc", "dec") or (mnemonic == "and" and operands[0].startswith("$0xff")):
        return kinds[-1]
    if mnemonic.startswith("cmov"):
        return kind_of_either(*kinds)
    return None


def kind_of_either(first, second):
    return DISTANCE if DISTANCE in (first, second) else first if first == second else None


def with_stack_moved(known, distance):
    return {
        ("rsp", place[1] - distance) if place[0] == "rsp" else place: kind
        for place, kind in known.items()
    }


def without(known, place, width=8):
    """Forget a stack slot and those that a wider store covers, or a register and its slots."""
    if isinstance(place, tuple):
        covered = {(place[0], offset) for offset in range(place[1] - 7, place[1] + width)}
        return {each: kind for each, kind in known.items() if each not in covered}
    return {each: kind for each, kind in known.items() if place not in (each, each[0])}


def after(instruction, known):
    """Update what is known, for any instruction but a call."""
    mnemonic, operands = instruction.mnemonic, instruction.operands
    if (mnemonic, operands) == ("xchg", ["%ax", "%ax"]):  # the assembler's two bytes of padding
        return known
    if mnemonic == "push":
        return without(with_stack_moved(known, -8), ("rsp", 0))
    if mnemonic == "pop":
        return without(with_stack_moved(known, 8), place_of(operands[0]))
    if mnemonic in ("add", "sub") and operands[1] == "%rsp" and operands[0].startswith("$"):
        size = (int(operands[0][1:], 16) + 2**63) % 2**64 - 2**63
        return with_stack_moved(known, size if mnemonic == "add" else -size)
    if WRITES_RAX_AND_RDX.fullmatch(mnemonic) and (len(operands) < 2 or mnemonic != "imul"):
        known = without(without(known, "rax"), "rdx")
    if mnemonic in ("xchg", "xadd", "mulx"):
        known = without(known, place_of(operands[-2]))
    if not operands or WRITES_NO_OPERAND.fullmatch(mnemonic):
        return known
    place = place_of(operands[-1])
    if place is None:
        return known
    kind = kind_written(instruction, known)
    width = {"%xmm": 16, "%ymm": 32, "%zmm": 64}.get(operands[0][:4], 8)
    known = without(known, place, 8 if re.fullmatch(r"v?mov(d|q|s[sd])", mnemonic) else width)
    return known | {place: kind} if kind and place != "rsp" else known


def direct_target(instruction):
    branches = instruction.mnemonic == "call" or instruction.mnemonic.startswith("j")
    if branches and not instruction.operands[0].startswith("*"):
        return int(instruction.operands[0], 16)
    return None


def registers_lost_in(body):
    """Return the registers that a function may overwrite. GCC keeps values in the others."""
    marked = {register: register for register in LOST_IN_A_CALL}
    for each in body:
        leaves = each.mnemonic[0] == "j" and not (
            body[0].address <= (direct_target(each) or -1) <= body[-1].address
        )
        if each.mnemonic == "call" or leaves:
            return LOST_IN_A_CALL
        marked = after(each, marked)
    return {register for register in LOST_IN_A_CALL if marked.get(register) != register}


def follow_addresses(instructions, pointed_to):
    """Work out what is known before each instruction, on every path to it.

    A function starts with what all its callers pass, unless its address is in `pointed_to`, when it
    may have unknown callers.
    """
    number_at = {each.address: number for number, each in enumerate(instructions)}
    bodies = {}
    for number, each in enumerate(instructions):
        if number == 0 or each.function != instructions[number - 1].function:
            body = []
        body.append(number)
        bodies[number] = body
    reached_directly = set(map(direct_target, instructions)) - pointed_to
    lost = {
        number: registers_lost_in([instructions[each] for each in body])
        for number, body in bodies.items()
        if number == body[0]
    }
    before, pending = {}, []

    def reach(number, known):
        if number in before:
            earlier = before[number]
            kinds = {p: kind_of_either(earlier.get(p), known.get(p)) for p in earlier | known}
            known = {place: kind for place, kind in kinds.items() if kind}
        if before.get(number) != known:
            before[number] = known
            pending.append(number)

    for number, body in bodies.items():
        if number == body[0] and instructions[number].address not in reached_directly:
            reach(number, {})
    while pending:
        number = pending.pop()
        each, known, body = instructions[number], before[number], bodies[number]
        target = number_at.get(direct_target(each))
        if target is not None and each.mnemonic == "call":
            reach(target, {place: kind for place, kind in known.items() if place in ARGUMENTS})
        elif target is not None:
            reach(target, known)
        elif each.mnemonic == "jmp" and "%rip" not in each.operands[0]:
            for case in body[1:]:  # A switch, whose table is not in the listing.
                reach(case, known)
        if each.mnemonic in ("jmp", "ret", "ud2") or number == body[-1]:
            continue
        if each.mnemonic == "call":
            registers = lost.get(target, LOST_IN_A_CALL)
            reach(number + 1, {p: kind for p, kind in known.items() if p not in registers})
        else:
            reach(number + 1, after(each, known))
    return before


def risky_instructions(listing, relocations=""):
    """List the instructions that need alignment, at an address that is not known to be our own."""
    instructions = parse(listing)
    pointers = re.findall(r"lea .*# (\w+)", listing) + re.findall(r"\*ABS\*\+0x(\w+)", relocations)
    before = follow_addresses(instructions, {int(address, 16) for address in pointers})
    return [
        each
        for number, each in enumerate(instructions)
        if needs_alignment(each)
        and kind_of_address("".join(each.operands), before.get(number, {})) != OWN
    ]


def main(binary):
    def objdump(*options):
        return subprocess.check_output(["objdump", *options, binary], text=True)

    listing = objdump("--disassemble", "--no-show-raw-insn", "--section=.text")
    if "%zmm" not in listing:
        return f"{binary} holds no AVX-512 code, so it is not a release build for x86-64"
    risky = risky_instructions(listing, objdump("--dynamic-reloc"))
    for each in risky:
        print(each)
    print(f"{Path(binary).name}: {len(risky)} instructions need alignment of a user's array")
    return bool(risky)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
