/* Code that `portico run` seldom or never calls. The kernel maps code in 64 KiB at a time, so this code
   costs resident memory wherever it lies among the rest. */
SECTIONS {
  .text.cold : {
    *(.text.*portico_testbed* .text.*portico*6import* .text.*portico*8manifest* .text.*portico..import*)
    *(.text.*portico..manifest* .text.*3cli4demo* .text.*3cli4diff* .text.*3cli6status* .text.*..cli..*)
    *(.text.*clap_complete* .text.*comfy_table* .text.*similar* .text.*schemars* .text.*k8s_openapi*)
    *(.text.*serde_saphyr*ser..* .text.*serde_saphyr3ser* .text.*annotate_snippets* .text.*encoding_rs*)
    *(.text.*regex* .text.*aho_corasick* .text.*jsonpath_rust* .text.*pest* .text.*num_bigint*)
    *(.text.*gimli* .text.*addr2line* .text.*rustc_demangle* .text.*miniz_oxide* .text.*backtrace*)
    *(.text.*rustls*server* .text.*hyper*proxy* .text.*tower_http* .text.*hyper_timeout* .text.*5fleet*)
    *(.text.unlikely.*)
  }
} INSERT AFTER .text;
