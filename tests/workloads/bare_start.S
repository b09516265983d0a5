/* An entry point without an unwind record, and with no trap after its call, as in old glibc for ARM. Link with
   -nostartfiles. */
    .globl _start
_start:
#ifdef __aarch64__
    mov x29, 0
    mov x30, 0
    mov x5, x0
    ldr x1, [sp]
    add x2, sp, 8
    mov x6, sp
    adrp x0, main
    add x0, x0, :lo12:main
    mov x3, 0
    mov x4, 0
    bl __libc_start_main
    bl abort
#else
    xor %ebp, %ebp
    mov %rdx, %r9
    pop %rsi
    mov %rsp, %rdx
    and $-16, %rsp
    push %rax
    push %rsp
    xor %r8d, %r8d
    xor %ecx, %ecx
    lea main(%rip), %rdi
    call __libc_start_main@PLT
    call abort@PLT
#endif

/* Code without a record just behind the entry point, which is not the outermost frame. */
    .globl after_start
    .type after_start, %function
after_start:
#ifdef __aarch64__
    stp x29, x30, [sp, -16]!
    bl Py_BytesMain
    ldp x29, x30, [sp], 16
    ret
#else
    push %rbp
    call Py_BytesMain@PLT
    pop %rbp
    ret
#endif
    .size after_start, . - after_start

    .section .note.GNU-stack, "", %progbits
