/* The part of link.ld that gives weak symbols their defaults. Each line applies only if the program
 * does not define that name itself. A default's name says whether it is for a hook, an exception or an interrupt. */

/* Kept even if unused: the build tells a port by its BOARD_NAME, and reports on every hook. */
EXTERN(_start BOARD_NAME before_kernel console_write)

/* Hooks */
PROVIDE(BOARD_NAME = __hook_board_name);
PROVIDE(TIMING = __hook_timing);
PROVIDE(CONSOLE = __hook_console);
PROVIDE(LEDS = __hook_leds);
PROVIDE(early_init = __hook_early_init);
PROVIDE(console_write = __hook_console_write);
PROVIDE(before_kernel = __hook_before_kernel);
PROVIDE(after_crash = __hook_after_crash);

/* Exceptions */
PROVIDE(UndefinedInstruction = __exception_undefined_instruction);
PROVIDE(SoftwareInterrupt = __exception_software_interrupt);
PROVIDE(PrefetchAbort = __exception_prefetch_abort);
PROVIDE(DataAbort = __exception_data_abort);
PROVIDE(IRQ = __exception_irq);
PROVIDE(FIQ = __exception_fiq);

/* Interrupts */
PROVIDE(EINT0 = __interrupt_unhandled);             PROVIDE(EINT1 = __interrupt_unhandled);
PROVIDE(EINT2 = __interrupt_unhandled);             PROVIDE(EINT3 = __interrupt_unhandled);
PROVIDE(BATTERY_FAULT = __interrupt_unhandled);     PROVIDE(RTC_TICK = __interrupt_unhandled);
PROVIDE(TIMER0 = __interrupt_unhandled);            PROVIDE(TIMER1 = __interrupt_unhandled);
PROVIDE(TIMER2 = __interrupt_unhandled);            PROVIDE(TIMER3 = __interrupt_unhandled);
PROVIDE(TIMER4 = __interrupt_clock_wrap);           PROVIDE(LCD = __interrupt_unhandled);
PROVIDE(DMA0 = __interrupt_unhandled);              PROVIDE(DMA1 = __interrupt_unhandled);
PROVIDE(DMA2 = __interrupt_unhandled);              PROVIDE(DMA3 = __interrupt_unhandled);
PROVIDE(SD = __interrupt_unhandled);                PROVIDE(SPI0 = __interrupt_unhandled);
PROVIDE(NAND = __interrupt_unhandled);              PROVIDE(USB_DEVICE = __interrupt_unhandled);
PROVIDE(USB_HOST = __interrupt_unhandled);          PROVIDE(I2C = __interrupt_unhandled);
PROVIDE(SPI1 = __interrupt_unhandled);              PROVIDE(RTC_ALARM = __interrupt_unhandled);
PROVIDE(UART0_RX = __interrupt_unhandled);          PROVIDE(UART0_TX = __interrupt_unhandled);
PROVIDE(UART0_ERROR = __interrupt_unhandled);       PROVIDE(UART1_RX = __interrupt_unhandled);
PROVIDE(UART1_TX = __interrupt_unhandled);          PROVIDE(UART1_ERROR = __interrupt_unhandled);
PROVIDE(UART2_RX = __interrupt_unhandled);          PROVIDE(UART2_TX = __interrupt_unhandled);
PROVIDE(UART2_ERROR = __interrupt_unhandled);       PROVIDE(TOUCH = __interrupt_unhandled);
PROVIDE(ADC = __interrupt_unhandled);               PROVIDE(CAMERA_CODEC = __interrupt_unhandled);
PROVIDE(CAMERA_PREVIEW = __interrupt_unhandled);    PROVIDE(WATCHDOG = __interrupt_unhandled);
PROVIDE(AC97 = __interrupt_unhandled);              PROVIDE(EINT4 = __interrupt_unhandled);
PROVIDE(EINT5 = __interrupt_unhandled);             PROVIDE(EINT6 = __interrupt_unhandled);
PROVIDE(EINT7 = __interrupt_unhandled);             PROVIDE(EINT8 = __interrupt_unhandled);
PROVIDE(EINT9 = __interrupt_unhandled);             PROVIDE(EINT10 = __interrupt_unhandled);
PROVIDE(EINT11 = __interrupt_unhandled);            PROVIDE(EINT12 = __interrupt_unhandled);
PROVIDE(EINT13 = __interrupt_unhandled);            PROVIDE(EINT14 = __interrupt_unhandled);
PROVIDE(EINT15 = __interrupt_unhandled);            PROVIDE(EINT16 = __interrupt_unhandled);
PROVIDE(EINT17 = __interrupt_unhandled);            PROVIDE(EINT18 = __interrupt_unhandled);
PROVIDE(EINT19 = __interrupt_unhandled);            PROVIDE(EINT20 = __interrupt_unhandled);
PROVIDE(EINT21 = __interrupt_unhandled);            PROVIDE(EINT22 = __interrupt_unhandled);
PROVIDE(EINT23 = __interrupt_unhandled);

/* The unwind tables name the routines that would run destructors. Nothing here unwinds. */
PROVIDE(__aeabi_unwind_cpp_pr0 = 0);
PROVIDE(__aeabi_unwind_cpp_pr1 = 0);
PROVIDE(__aeabi_unwind_cpp_pr2 = 0);
