set(targets config.cpp fields.cpp framing.cpp records.cpp selection.cpp)

# Every build replays the corpus, as one of the unit tests.
target_sources(unit_tests PRIVATE ${targets} replay_test.cpp)
set_source_files_properties(${targets} replay_test.cpp TARGET_DIRECTORY unit_tests PROPERTIES UNITY_GROUP fuzz)
add_test(NAME unit/fuzz COMMAND unit_tests --source-file=*/fuzz/replay_test.cpp)
set_tests_properties(unit/fuzz PROPERTIES TIMEOUT 180 FAIL_REGULAR_EXPRESSION "test cases: +0 ")

option(HERDGATE_FUZZ "Build the libFuzzer program, as scripts/fuzz does" OFF)
if(HERDGATE_FUZZ)
  add_executable(fuzzer libfuzzer.cpp ${targets})
  target_include_directories(fuzzer PRIVATE ..)
  target_compile_options(fuzzer PRIVATE -O1)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzzer PRIVATE herdgate_admin herdgate_config
                                       $<LINK_LIBRARY:WHOLE_ARCHIVE,herdgate_system>)
endif()
