@ What only ARM state can say: the status register and coprocessor 15.
@ Each routine follows the procedure call standard; cpu.rs declares and documents it.

.macro routine name, section=.text
    .section \section\().\name, "ax", %progbits
    .arm
    .balign 4
    .global \name
    .type \name, %function
\name:
.endm

routine stepstone_mask_interrupts
    mrs     r0, cpsr
    orr     r1, r0, #{masked}
    msr     cpsr_c, r1
    and     r0, r0, #{masked}
    bx      lr

routine stepstone_restore_interrupts
    mrs     r1, cpsr
    bic     r1, r1, #{masked}
    orr     r1, r1, r0
    msr     cpsr_c, r1
    bx      lr

routine stepstone_wait_for_interrupt, .stage
    mov     r0, #0
    mcr     p15, 0, r0, c7, c0, 4
    bx      lr

@ Beside the reset code, which calls it wherever the image is. Uses r0 and r1, and no stack.
routine stepstone_sync_caches, .head
    mov     r1, #7 << 5                 @ 8 segments in bits 7:5
1:  orr     r0, r1, #63 << 26           @ 64 ways in bits 31:26
2:  mcr     p15, 0, r0, c7, c14, 2      @ clean and invalidate that D-cache line
    subs    r0, r0, #1 << 26
    bcs     2b
    subs    r1, r1, #1 << 5
    bcs     1b
    mov     r0, #0
    mcr     p15, 0, r0, c7, c10, 4      @ drain the write buffer
    mcr     p15, 0, r0, c7, c5, 0       @ invalidate the I-cache
    bx      lr

routine stepstone_flush_range
    add     r1, r0, r1
    bic     r0, r0, #{line} - 1
1:  cmp     r0, r1
    mcrlo   p15, 0, r0, c7, c14, 1      @ clean and invalidate the line at this address
    addlo   r0, r0, #{line}
    blo     1b
    mov     r0, #0
    mcr     p15, 0, r0, c7, c10, 4      @ drain the write buffer
    bx      lr

routine stepstone_enable_mmu, .stage
    mcr     p15, 0, r0, c2, c0, 0       @ table base
    mov     r0, #1
    mcr     p15, 0, r0, c3, c0, 0       @ domain 0 obeys the tables' permissions
    mov     r0, #0
    mcr     p15, 0, r0, c7, c10, 4      @ the tables are in memory
    mcr     p15, 0, r0, c7, c6, 0       @ invalidate the D-cache
    mcr     p15, 0, r0, c8, c7, 0       @ invalidate both TLBs
    mrc     p15, 0, r0, c1, c0, 0
    orr     r0, r0, #{running} & 0xFF
    orr     r0, r0, #{running} & 0xFF00
    mcr     p15, 0, r0, c1, c0, 0
    bx      lr

routine stepstone_jump
    mov     r4, r0
    mov     r5, r1
    msr     cpsr_c, #{supervisor} | {masked}
    bl      stepstone_sync_caches
    mrc     p15, 0, r0, c1, c0, 0
    bic     r0, r0, #{running} & 0xFF
    bic     r0, r0, #{running} & 0xFF00
    mcr     p15, 0, r0, c1, c0, 0
    mov     r0, #0
    mcr     p15, 0, r0, c8, c7, 0       @ invalidate both TLBs
    mov     r0, r4
    mov     r1, r5
    bx      r3

routine stepstone_fault_status
    mrc     p15, 0, r0, c5, c0, 0
    bx      lr

routine stepstone_fault_address
    mrc     p15, 0, r0, c6, c0, 0
    bx      lr

@ The compiler calls this for every fence. With one core, the call itself is barrier enough.
routine __sync_synchronize
    bx      lr

.purgem routine
