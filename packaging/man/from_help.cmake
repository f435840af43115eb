# Writes a man page around what a program says to --help, so that the two cannot differ.
# Takes path, summary, version and output.
get_filename_component(program ${path} NAME)
string(TOUPPER ${program} title)
execute_process(COMMAND ${path} --help OUTPUT_VARIABLE help RESULT_VARIABLE status
                OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT status EQUAL 0)
  message(FATAL_ERROR "${program} --help failed: ${status}")
endif()
string(REPLACE "\\" "\\e" help "${help}")
string(REPLACE "-" "\\-" help "${help}")
string(REPLACE "\n" "\n\\&" help "${help}") # Or a line that starts with a dot would be a request.
configure_file(${CMAKE_CURRENT_LIST_DIR}/page.1.in ${output} @ONLY)
file(TOUCH ${output})
