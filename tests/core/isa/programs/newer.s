# Instructions that Zydis 4.0 or libipt 2.0 lacks, in each shape that decides a length.

# AVX-IFMA, AVX-VNNI-INT8, AVX-VNNI-INT16 and AVX-NE-CONVERT
{vex} vpmadd52luq %ymm1, %ymm2, %ymm3
{vex} vpmadd52huq 0x1234(%rax,%r9,8), %xmm2, %xmm3
vpdpbssd %ymm1, %ymm2, %ymm3
vpdpbuuds 8(%rip), %xmm2, %xmm3
vpdpwsud (%rsp), %ymm2, %ymm3
vbcstnebf162ps 2(%rbp), %ymm1
vcvtneeph2ps (,%rax,2), %ymm1
{vex} vcvtneps2bf16 %ymm1, %xmm2

# SHA512, SM3 and SM4
vsha512msg1 %xmm1, %ymm2
vsha512rnds2 %xmm1, %ymm2, %ymm3
vsm3msg1 %fs:(%eax), %xmm2, %xmm3
vsm3rnds2 $7, 300(%rax), %xmm2, %xmm3
vsm4key4 %ymm1, %ymm2, %ymm3
vsm4rnds4 (%r13), %ymm2, %ymm3

# AMX-FP16, AMX-COMPLEX, AVX512-FP16, CMPccXADD and RAO-INT
tdpfp16ps %tmm1, %tmm2, %tmm3
tcmmimfp16ps %tmm1, %tmm2, %tmm3
vaddph %zmm1, %zmm2, %zmm3
vfmadd132ph 64(%rax), %zmm2, %zmm3
cmpbexadd %eax, %ecx, (%rdx)
cmpoxadd %rax, %rcx, 0x1000(%rdx,%rbx)
aadd %eax, (%rbx)
axor %r9, 8(%r12)

# System instructions
prefetchit0 8(%rip)
wrmsrns
rdmsrlist
pbndkb
lkgs (%rax)
urdmsr $0x1234, %rax
uwrmsr %rax, %rbx
urdmsr $0x1234, %r20
erets
eretu

# APX: REX2
movq %r16, %r31
movl $1, %r17d
movw $1, %r17w
movabsq $0x123456789a, %r18
addw $0x1234, (%r19,%r20,4)
testb $1, (%r21)
testl $1, 0x100(%r21)
negq %r22
leaq 8(%r20,%r29), %rax
lock xaddq %r23, (%r24)
imulq %r16, %r17
shldq $3, %r16, %r17
popcntq %r16, %r17
movups (%r25), %xmm1
pshufd $1, (%r25), %xmm1
bswapq %r26
pushq %r27
pushp %rax
popp %r28
callq *%r16
callq *8(%r17,%r18,8)
jmpq *%r31
jmpq *(%r28)
jmpabs $0x123456789a

# APX: EVEX
push2 %rax, %r16
pop2p %r17, %rbx
addq %rax, %rbx, %r16
addb $1, (%rax), %bl
addw $1, (%rax), %bx
addw $0x1234, (%rax,%r16), %bx
addl $0x1234, %eax, %ebx
addq $0x1234, 8(%r20,%r21,2), %rbx
{nf} imulw $0x1234, %ax, %bx
{nf} imulq $3, %rax, %rbx
{nf} negq (%rax)
{nf} divb %cl
shlq $3, %rax, %rbx
rolb $3, %al, %bl
sarq %cl, %rax, %rbx
shldq $3, %rax, %rbx, %rcx
shrdq $3, %rax, %rbx, %rcx
shrdq %cl, %rax, %rbx, %rcx
ccmpeq {dfv=of} $0x1234, %rax
ccmpbw {dfv=} $0x1234, (%rax)
ctesteb {dfv=cf} $1, %al
ctestew {dfv=cf} $0x1234, %ax
ctestneq {dfv=zf} $0x1234, (%rax)
cfcmoveq (%rax), %rbx, %rcx
setzue %al
crc32q %r16, %r17
movbeq %r16, (%r17)
andnq %r16, %r17, %r18
rorxq $3, %r16, %r17
kmovq %r16, %k1
cmpbexadd %r16d, %r17d, (%r18)
vaddps (%r16,%r17), %zmm1, %zmm2
vpshufd $1, (%rax,%r17), %zmm1
vcmpps $1, (%rax,%r17), %zmm1, %k1
vpternlogd $1, 64(%r24,%r25,8), %zmm1, %zmm2
tileloadd (%r16,%r17), %tmm1
