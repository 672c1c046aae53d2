# herdgate_embed(TARGET NAME FILE...) makes the files, joined, available to TARGET's sources as
# `#include "NAME.inc"`: a pair of string literals, the text and its SHA-1.
function(herdgate_embed target name)
  set(text "")
  foreach(file IN LISTS ARGN)
    file(READ ${file} part)
    string(APPEND text "${part}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  string(SHA1 digest "${text}")
  set(output_directory ${PROJECT_BINARY_DIR}/embedded)
  file(CONFIGURE OUTPUT ${output_directory}/${name}.inc CONTENT "R\"embedded(@text@)embedded\", \"@digest@\"\n" @ONLY)
  target_include_directories(${target} PRIVATE ${output_directory})
endfunction()
