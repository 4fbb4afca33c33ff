/* Shaped like the vDSO of kernels whose entry points only jump to a function with no symbol. */
    .text
.Lbody:
    .cfi_startproc
    nop
    ret
    .cfi_endproc
.Lunrelated:
    .cfi_startproc
    ret
    .cfi_endproc

    .globl __vdso_clock_gettime
    .type __vdso_clock_gettime, @function
__vdso_clock_gettime:
    jmp.d32 .Lbody
    .size __vdso_clock_gettime, . - __vdso_clock_gettime
    .section .note.GNU-stack, "", @progbits
