"""The check of the disassembly tells our own memory from a user's."""

import pytest

from tests.native.machine_code import risky_instructions


def listing(code):
    """Lay out instructions as objdump does, one to an address. `name:` starts a function."""
    lines = []
    for address, text in enumerate(map(str.strip, code.split(";"))):
        name, _, instruction = text.rpartition(": ")
        lines += [f"{address:x} <{name or 'main'}>:"] if name or not address else []
        lines.append(f"  {address:x}:\t{instruction}")
    return "\n".join(lines)


@pytest.mark.parametrize(
    "code",
    [
        "vmovdqa %xmm0,(%rdi)",
        "vmovdqa64 0x40(%rdi,%rax,8),%zmm0{%k1}",
        "movaps %xmm0,0x10(%rbp)",
        "addps (%rsi),%xmm0",
        "pmaxsd (%rsi),%xmm0",
        "mov 0x8(%rsp),%rax; movaps %xmm0,(%rax)",
        "mov %rsp,%rax; mov (%rdi),%eax; movaps %xmm0,(%rax)",
        "mov %rsp,%rax; cmove %rdi,%rax; movaps %xmm0,(%rax)",
        "mov %rsp,%rax; call *%rdx; movaps %xmm0,(%rax)",
        "mov %rsp,%rax; call 4; movaps %xmm0,(%rax); ret; helper: mov %rdi,%rax; ret",
        "mov %rsp,%rax; div %rcx; movaps %xmm0,(%rax)",
        "mov %rsp,%rax; sub %rax,%rdi; movaps %xmm0,(%rax,%rdi,1)",
        "mov %rsp,%rax; movaps %xmm0,(%rax); mov %rdi,%rax; jne 1",
        "mov %rsp,0x8(%rsp); movups %xmm1,(%rsp); mov 0x8(%rsp),%rax; movaps %xmm0,(%rax)",
        "mov %rsp,0x8(%rsp); push %rdi; mov 0x8(%rsp),%rax; movaps %xmm0,(%rax)",
        "je 2; jmp *%rcx; mov %rsp,%rax; movaps %xmm0,(%rax)",
        "mov %rsp,%rdi; call 5; mov %rbx,%rdi; call 5; ret; helper: movaps %xmm0,(%rdi)",
        "mov %rsp,%rdi; call 4; lea 0x1(%rip),%rax # 4; ret; helper: movaps %xmm0,(%rdi)",
    ],
)
def test_an_address_that_may_be_a_users_is_reported(code):
    (risky,) = risky_instructions(listing(code))
    assert risky.mnemonic in ("vmovdqa", "vmovdqa64", "movaps", "addps", "pmaxsd")


@pytest.mark.parametrize(
    "code",
    [
        "vmovdqu %xmm0,(%rdi); movups (%rdi),%xmm0; vaddps (%rdi),%ymm0,%ymm0; addsd (%rdi),%xmm0",
        "movaps %xmm0,%xmm1; vmovntdq %xmm0,(%rdi)",
        "movaps %xmm0,0x10(%rsp,%rax,1); addps 0x10(%rip),%xmm0",
        "mov %rsp,%rax; xchg %ax,%ax; movaps %xmm0,(%rax)",
        "mov %rsp,%rbp; call *%rdx; vmovaps %ymm0,-0x20(%rbp)",
        "lea 0x40(%rsp),%rax; movaps %xmm0,(%rax); add $0x10,%rax; jne 1",
        "mov %rsp,0x8(%rsp); push %rdi; mov 0x10(%rsp),%rax; movaps %xmm0,(%rax)",
        "mov %rsp,%rax; call 4; movaps %xmm0,(%rax); ret; helper: mov %rdi,%rdx; ret",
        "mov %rsp,%rdi; call 3; ret; helper: movaps %xmm0,(%rdi)",
    ],
)
def test_our_own_memory_and_unaligned_instructions_pass(code):
    assert risky_instructions(listing(code)) == []
