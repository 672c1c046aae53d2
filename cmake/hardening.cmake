# Parts of GCC's -fhardened, for the targets of the including directory. tests/packaging/check-binary checks them.
# The other parts are omitted because of the instructions that they add to a 1 KiB hit (bench/instructions.py):
#   -ftrivial-auto-var-init=zero   about 50%, in memset
#   _GLIBCXX_ASSERTIONS            with -fcf-protection, about 3.5%; the dev and sanitizer builds define it
#   -fcf-protection                1.3% alone, in endbr64 instructions
add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -fstack-protector-strong -fstack-clash-protection -fPIE)
add_link_options(-pie LINKER:-z,relro,-z,now)
