/* A 32-bit program that needs no 32-bit C library. It sleeps until it is killed. */
    .globl _start
_start:
    mov $29, %eax /* pause */
    int $0x80
    jmp _start
