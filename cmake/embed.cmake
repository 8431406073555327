# cmake -DNAME=symbol -DOUTPUT=file.c -DINPUTS=a;b -P embed.cmake
# Joins the inputs into one `struct embedded` (src/report/embedded.h).

function(hex_to_base64 hex result)
    set(alphabet "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
    set(encoded "")
    # The 32 bytes of a SHA-256 are 43 digits of 6 bits, and one of padding.
    foreach(digit RANGE 42)
        math(EXPR start "${digit} * 6 / 4")
        string(SUBSTRING "${hex}0" ${start} 2 byte)
        math(EXPR value "(0x${byte} >> (2 - ${digit} * 6 % 4)) & 63")
        string(SUBSTRING "${alphabet}" ${value} 1 letter)
        string(APPEND encoded "${letter}")
    endforeach()
    set(${result} "${encoded}=" PARENT_SCOPE)
endfunction()

set(text "")
foreach(input IN LISTS INPUTS)
    file(READ "${input}" part)
    string(APPEND text "${part}\n")
endforeach()
# A browser's debugger would go looking for the map.
string(REGEX REPLACE "//# sourceMappingURL=[^\n]*" "" text "${text}")
string(TOLOWER "${text}" lower_case)
if(lower_case MATCHES "</script|</style|<!--")
    message(FATAL_ERROR "${NAME} holds '${CMAKE_MATCH_0}', so it cannot stand inside an HTML element")
endif()

string(SHA256 digest "${text}")
hex_to_base64(${digest} digest)
string(HEX "${text}" bytes)
string(REGEX REPLACE "(................................)" "\\1\n" bytes "${bytes}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
file(WRITE "${OUTPUT}" "#include \"report/embedded.h\"
static const unsigned char text[] = {
${bytes}0};
const struct embedded ${NAME} = {(const char *)text, sizeof(text) - 1, \"${digest}\"};
")
