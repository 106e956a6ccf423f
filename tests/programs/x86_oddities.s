# Code on which QEMU's blocks, or the decoders' return stacks, differ from plain execution.
	.intel_syntax noprefix
	.globl _start
_start:
	call	strings
	call	across_pages
	mov	ecx, 200		# deeper than the hardware's return stack
	call	recurse
	call	reads_own_address
	call	returns_elsewhere
	call	skips_a_frame
	call	traps
	mov	ebx, 3000		# long enough for syncs, which fall between calls and returns
1:	lea	rax, [rip + calls_leaf]
	call	rax
	call	returns_elsewhere
	dec	ebx
	jnz	1b
	mov	eax, 60			# exit
	xor	edi, edi
	syscall

strings:
	lea	rdi, [rsp - 128]
	mov	ecx, 50
	rep stosb
	rep stosb			# no round at all
	lea	rdi, [rsp - 128]
	mov	rsi, rdi
	mov	ecx, 50
	repe cmpsb
	ret

recurse:
	dec	ecx
	jz	leaf
	call	recurse
	nop
leaf:	ret

calls_leaf:
	call	leaf
	ret

reads_own_address:
	call	1f
1:	pop	rax
	ret

returns_elsewhere:
	lea	rax, [rip + calls_leaf]
	push	rax
	ret

skips_a_frame:
	call	1f
	ud2
1:	pop	rax
	ret

traps:
	mov	eax, 13			# rt_sigaction
	mov	edi, 5			# SIGTRAP
	lea	rsi, [rip + action]
	xor	edx, edx
	mov	r10d, 8
	syscall
	int3
	ret

handler:
	call	leaf
	ret

restore:
	mov	eax, 15			# rt_sigreturn
	syscall

# Has a page end `bytes` into what follows, and not at the start of a block.
.macro page_ends_after bytes
	jmp	9f
	.balign	4096
	.skip	4095 - \bytes
9:	nop
.endm

across_pages:
.irp bytes, 0, 1, 2, 5, 9
	page_ends_after \bytes
	movabs	rax, 0x1122334455667788
.endr
.irp bytes, 1, 4, 5
	page_ends_after \bytes
	call	leaf
.endr
	page_ends_after 3
	{disp32} jnz 1f
	nop
1:	xor	ecx, ecx
	page_ends_after 1
	rep stosb
	ret

	.data
action:	.quad	handler, 0x04000000, restore, 0	# SA_RESTORER
