/* The DPA's address layout and nothing else. dpacc links with a script of its own, so this one
   deliberately knows nothing of dpa-trace: what links here needs no help from a script. */
ENTRY(_start)

SECTIONS {
    . = 0x40000000;
    .text : { *(.text .text.*) }
    . = 0x80000000;
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
    .data : { *(.data .data.* .sdata .sdata.*) }
    .bss : { *(.sbss .sbss.* .bss .bss.* COMMON) }
}
