/* The emulated board: QEMU's `virt` machine, whose harts all start at the first byte of RAM.
   The launch block, the stacks and the ring lie above these 32 MiB. */
ENTRY(_start)

MEMORY {
    IMAGE (rwx) : ORIGIN = 0x80000000, LENGTH = 32M
}

SECTIONS {
    .text : { KEEP(*(.text.start)) *(.text .text.*) } > IMAGE
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } > IMAGE
    /* Named here because LLD may put a section that it was not told of ahead of the entry point. */
    dpa_sites : ALIGN(64) { *(dpa_sites) } > IMAGE
    .eh_frame : { *(.eh_frame) } > IMAGE
    /* On pages apart from the code: QEMU retranslates code whenever its page is written. */
    .data : ALIGN(4096) { *(.data .data.* .sdata .sdata.*) } > IMAGE
    .bss : ALIGN(4096) { *(.sbss .sbss.* .bss .bss.* COMMON) } > IMAGE
}
