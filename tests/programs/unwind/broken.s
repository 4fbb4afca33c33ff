# Functions whose unwind information misleads. Each calls its argument.
	.text

# Does not mention its push, so the tables lead to a function pointer in place of a return address.
	.globl	wrong_cfi
	.type	wrong_cfi, @function
wrong_cfi:
	.cfi_startproc
	push	%rdi
	call	*%rdi
	pop	%rdi
	ret
	.cfi_endproc
	.size	wrong_cfi, .-wrong_cfi

# Describes itself as its own caller.
	.globl	stuck_cfi
	.type	stuck_cfi, @function
stuck_cfi:
	.cfi_startproc
	push	%rdi
	.cfi_def_cfa_offset 0
	call	*%rdi
	pop	%rdi
	ret
	.cfi_endproc
	.size	stuck_cfi, .-stuck_cfi

# Has no tables, a frame of unknown size, and a saved frame pointer that points at itself.
	.globl	cyclic_frames
	.type	cyclic_frames, @function
cyclic_frames:
	push	%rbp
	mov	%rsp, %rbp
	and	$-64, %rsp
	call	cyclic_inner
	leave
	ret
	.size	cyclic_frames, .-cyclic_frames

	.type	cyclic_inner, @function
cyclic_inner:
	push	%rbp
	mov	%rsp, %rbp
	mov	%rbp, (%rbp)
	call	*%rdi
	leave
	ret
	.size	cyclic_inner, .-cyclic_inner

	.section .note.GNU-stack, "", @progbits
