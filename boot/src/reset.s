@ From reset to the Rust stage. There is no stack yet, and this may be running anywhere:
@ at 0 in the stepping stone or in NOR, or at any address in SDRAM. So it reaches its own code and
@ data only relative to the PC.
@
@ r7: the TIMING hook's values     r8: where the image is     r9: the Source

    .section .head.vectors, "ax", %progbits
    .arm
    .balign 4
    .global _start, _elf_start
    .type _start, %function
    .type _elf_start, %function
_start:
    @ The MMU later shows this page at 0xFFFF0000 too, where the core looks for its vectors.
    b       reset
    ldr     pc, =stepstone_undefined_entry
    ldr     pc, =stepstone_swi_entry
    ldr     pc, =stepstone_prefetch_abort_entry
    ldr     pc, =stepstone_data_abort_entry
    b       chained                     @ no exception uses this vector
    ldr     pc, =stepstone_irq_entry
    ldr     pc, =stepstone_fiq_entry

    @ program::Header, to which sealing adds the checksum, and the program's tag.
    .word   {magic}, __image_size, __image_start, 0, __image_tag

@ ---- The cold boot, from NAND or NOR ----

reset:
    msr     cpsr_c, #{supervisor}       @ as after a reset; another loader may have left interrupts on
    adr     r8, _start
    bl      take_over_core
    cmp     r8, #0
    bne     from_ram
    bl      start_clocks

    mov     r6, #{gpio}
    ldr     r0, [r6, #{reset_status}]
    tst     r0, #{wake_up}
    bne     wake_up
    mov     r2, #{memory_bytes}
    bl      start_memory

    @ Bits 2:1 of BWSCON ignore what we wrote and show the boot switch: 0 for NAND. An emulator that
    @ keeps the written bits makes us try NOR first, and the stage's checksum then sends it to NAND.
read_boot_switch:
    mov     r0, #{memory_controller}
    ldr     r0, [r0]
    tst     r0, #3 << 1
    moveq   r9, #{nand}
    movne   r9, #{nor}

    @ SDRAM works now, so the Rust can run at the address that it was linked for, and have a stack.
copy_stage:
    ldr     r1, =__stage_window
    ldr     r2, =__stage_bytes
    bl      copy_image
enter_stage:
    mov     r0, r8
    mov     r1, r9
    ldr     r2, =stepstone_runtime_entry
    ldr     sp, =__main_stack_end
    mov     lr, #0
    ldr     r3, ={stage}
    bx      r3

@ ---- Its steps ----

@ Stops the watchdog, which runs from reset, and the MMU and data cache, which another loader may have
@ left on. Starts the I-cache, and finds TIMING. Uses r0, r1, r4 and r11.
take_over_core:
    mov     r11, lr
    mov     r0, #{watchdog}
    mov     r1, #0
    str     r1, [r0]

    mrc     p15, 0, r4, c1, c0, 0
    tst     r4, #{data_cache}
    blne    stepstone_sync_caches       @ we ourselves may still be in that cache
    bic     r4, r4, #{running} & 0xFF
    bic     r4, r4, #{running} & 0xFF00
    mcr     p15, 0, r4, c1, c0, 0
    mov     r0, #0
    mcr     p15, 0, r0, c7, c7, 0       @ invalidate both caches
    orr     r4, r4, #{instruction_cache}
    mcr     p15, 0, r4, c1, c0, 0

    ldr     r7, =TIMING                 @ its run address, where nothing is yet
    ldr     r0, =__stage_window
    sub     r7, r7, r0
    add     r7, r7, r8                  @ the same offset in the image, wherever that is
    bx      r11

@ Sets the clocks from r7, and moves r7 on. The dividers come first, or the buses would see 400 MHz.
start_clocks:
    ldmia   r7!, {{r1, r2, r3, r5}}
    mov     r0, #{clock}
    str     r1, [r0, #0x00]             @ LOCKTIME
    str     r2, [r0, #0x14]             @ CLKDIVN
    mrc     p15, 0, r4, c1, c0, 0
    orr     r4, r4, #{asynchronous}     @ or the core would run on the bus clock
    mcr     p15, 0, r4, c1, c0, 0
    str     r3, [r0, #0x08]             @ UPLLCON
    .rept 8                             @ the manual wants 7 instructions between the two PLLs
    nop
    .endr
    str     r5, [r0, #0x04]             @ MPLLCON
    bx      lr

@ Writes r2 bytes from r7 to the memory controller, and gives SDRAM 20 us for a first refresh.
start_memory:
    mov     r0, #{memory_controller}
1:  ldr     r1, [r7], #4
    str     r1, [r0], #4
    subs    r2, r2, #4
    bne     1b
    mov     r6, #{gpio}
    mov     r2, #512
1:  ldr     r0, [r6, #{reset_status}]   @ each read takes at least two PCLKs
    subs    r2, r2, #1
    bne     1b
    bx      lr

@ Copies the first r2 bytes of the image, rounded up to 16, to r1, ready to run. Uses r0 to r6.
copy_image:
    mov     r0, r8
1:  ldmia   r0!, {{r3-r6}}
    stmia   r1!, {{r3-r6}}
    subs    r2, r2, #16
    bgt     1b
    mov     r0, #0
    mcr     p15, 0, r0, c7, c5, 0       @ invalidate the I-cache
    bx      lr

@ ---- Waking from sleep ----

@ SDRAM is in self-refresh with its clock and CKE held. Nothing here writes to it.
wake_up:
    ldr     r0, [r6, #0x80]             @ MISCCR
    bic     r0, r0, #7 << 17            @ let go of the clock and CKE
    str     r0, [r6, #0x80]
    mov     r2, #{memory_bytes}
    bl      start_memory
    ldr     r0, [r6, #{reset_status} + 4]  @ GSTATUS3, where the sleeping system left its resume address
    cmp     r0, #0
    bxne    r0
    b       read_boot_switch

@ ---- Starting in SDRAM ----

@ Another loader or a debugger has put the flat image anywhere in SDRAM.
from_ram:
    bl      change_clocks
    mov     r9, #{ram}

    @ If the image lies where its stacks or its copy will go, move it aside and go on from there.
    ldr     r2, =__image_size
    add     r3, r8, r2
    ldr     r0, =__ram_start
    ldr     r1, =__image_end
    cmp     r3, r0
    cmphi   r1, r8
    bls     copy_stage
    ldr     r1, =__detour
    mov     r10, r1
    bl      copy_image
    mov     r8, r10
    add     pc, r8, #copy_stage - _start

@ The ELF file's entry: each section has been put at its run address.
_elf_start:
    msr     cpsr_c, #{supervisor}
    adr     r8, _start
    bl      take_over_core
    ldr     r7, =TIMING
    bl      change_clocks
    mov     r9, #{elf}
    b       enter_stage

@ A loader on this runtime has put the flat image at its run address. It has set up the board, and it may
@ have started the watchdog in case we hang.
chained:
    adr     r8, _start
    mov     r9, #{chained}
    b       copy_stage

@ start_clocks and start_memory, for a board that is already running.
change_clocks:
    mov     r11, lr
    @ The other loader's last words would be garbled by a change of clocks; give UART0 a while to send them.
    mov     r0, #{uart0}
    mov     r2, #0x40000
1:  ldr     r1, [r0, #0x10]             @ UTRSTAT
    tst     r1, #1 << 2                 @ all sent
    bne     2f
    subs    r2, r2, #1
    bne     1b

    @ Its SDRAM refresh suits its own clock, which is often faster than ours. Until the memory controller
    @ is set up below, refresh every 129 clocks: often enough for any HCLK on the way.
2:  mov     r0, #{memory_controller}
    ldr     r1, [r0, #0x24]             @ REFRESH
    bic     r1, r1, #0x7F
    orr     r1, r1, #0x780
    str     r1, [r0, #0x24]

    bl      start_clocks
    mov     r2, #{live_memory_bytes}    @ we run from SDRAM, so its size and mode stay
    bl      start_memory
    bx      r11
    .ltorg
