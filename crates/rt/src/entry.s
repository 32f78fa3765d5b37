@ The ways into Rust: from the stage, from an exception, and back from a called program.

.macro routine name
    .section .text.\name, "ax", %progbits
    .arm
    .balign 4
    .global \name
    .type \name, %function
\name:
    .fnstart
    .cantunwind                         @ a backtrace ends here
.endm

.macro end_routine
    .ltorg
    .fnend
.endm

@ ARMv4T has no BLX. BX goes to ARM or Thumb code as bit 0 of the address says.
.macro call_register register
    mov     lr, pc
    bx      \register
.endm

@ Gives every mode its stack and ends in system mode, with interrupts masked. Uses r1 to r3 and r12.
routine stepstone_set_stacks
    mov     r12, lr
    ldr     r1, =stepstone_stacks
1:  ldr     r2, [r1], #12               @ Stack::mode
    orr     r3, r2, #{masked}
    msr     cpsr_c, r3
    ldr     sp, [r1, #-4]               @ Stack::end
    cmp     r2, #{system}
    bne     1b
    bx      r12
end_routine

@ From the stage, with the Source in r0, where the image was found in r1, and whether it needed repair in r2.
routine stepstone_runtime_entry
    mov     r4, r1
    mov     r5, r2
    bl      stepstone_set_stacks
    mov     r1, r4
    mov     r2, r5
    ldr     r3, ={start}
    call_register r3
end_routine

@ An interrupt can come between any two instructions. The handler is an ordinary function, so it
@ keeps r4 to r11 itself; we save the registers that a caller must. Six words keep sp 8-aligned.
.macro interrupt_entry name, handler
routine \name
    sub     lr, lr, #4                  @ the first instruction not yet run
    push    {{r0-r3, r12, lr}}
    ldr     r0, =\handler
    call_register r0
    ldmfd   sp!, {{r0-r3, r12, pc}}^    @ also restores the flags, the mode and Thumb state
end_routine
.endm

interrupt_entry stepstone_irq_entry, IRQ
interrupt_entry stepstone_fiq_entry, FIQ

@ The other exceptions get a whole Frame. LR is ahead of Frame::pc by `arm` or `thumb` bytes.
.macro fault_entry name, handler, arm, thumb
routine \name
    sub     sp, sp, #{frame_size}
    stmia   sp, {{r0-r12}}
    mrs     r1, spsr
    tst     r1, #{thumb}
    subeq   r0, lr, #\arm
    subne   r0, lr, #\thumb
    ldr     r4, =\handler
    b       stepstone_fault
end_routine
.endm

fault_entry stepstone_undefined_entry, UndefinedInstruction, 4, 2
fault_entry stepstone_swi_entry, SoftwareInterrupt, 0, 0
fault_entry stepstone_prefetch_abort_entry, PrefetchAbort, 4, 4
fault_entry stepstone_data_abort_entry, DataAbort, 8, 8

@ Completes the Frame at sp from r0 (pc) and r1 (status), calls r4, and resumes from the Frame.
routine stepstone_fault
    str     r0, [sp, #60]
    str     r1, [sp, #64]
    mov     r0, sp
    mrs     r5, cpsr
    and     r1, r1, #0x1F               @ sp and lr are banked: visit the mode that we came from
    cmp     r1, #0x10                   @ user mode has no way back, but shares system mode's
    moveq   r1, #{system}
    orr     r1, r1, #{masked}
    msr     cpsr_c, r1
    str     sp, [r0, #52]
    str     lr, [r0, #56]
    msr     cpsr_c, r5
    call_register r4
    ldr     r1, [sp, #64]
    msr     spsr_cxsf, r1
    ldr     lr, [sp, #60]
    ldmia   sp, {{r0-r12}}
    add     sp, sp, #{frame_size}
    movs    pc, lr
end_routine

@ Fills the Frame at r0 with the caller's registers, as they will be when this returns.
routine stepstone_capture
    stmia   r0, {{r0-r14}}
    bic     r1, lr, #1
    str     r1, [r0, #60]
    mrs     r1, cpsr
    tst     lr, #1
    orrne   r1, r1, #{thumb}
    str     r1, [r0, #64]
    bx      lr
end_routine

@ Calls r2 with r0 and r1 through cpu::jump, on our stack. Returns in system mode with the MMU off.
routine stepstone_call
    push    {{r3-r11, lr}}              @ r3 keeps sp 8-aligned
    ldr     r3, =caller_stack
    str     sp, [r3]
    mov     r4, sp
    msr     cpsr_c, #{supervisor} | {masked}
    mov     sp, r4
    adr     r3, 1f
    b       stepstone_jump
1:  call_register r2
    adr     r3, 2f                      @ it may have turned on an MMU of its own
    b       stepstone_jump
2:  bl      stepstone_set_stacks
    ldr     r3, =caller_stack
    ldr     sp, [r3]
    pop     {{r3-r11, lr}}
    bx      lr
end_routine

    .section .bss.caller_stack, "aw", %nobits
    .balign 4
caller_stack:
    .space 4

.purgem routine
