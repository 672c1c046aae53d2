pkg_search_module(lua REQUIRED IMPORTED_TARGET luajit lua5.1 lua-5.1 lua51)

# Links a whole replica, except the part of net that makes system calls, which system.cpp replaces.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(sim_tests ${sources} ${PROJECT_SOURCE_DIR}/src/app/worker.cpp)
target_link_libraries(sim_tests PRIVATE test_harness herdgate_proxy herdgate_config PkgConfig::lua)
target_compile_options(sim_tests PRIVATE $<$<CONFIG:Release>:-O1>)

foreach(name seeds contract races)
  add_test(NAME sim/${name} COMMAND sim_tests --source-file=*/sim/${name}_test.cpp)
  set_tests_properties(sim/${name} PROPERTIES TIMEOUT 180 FAIL_REGULAR_EXPRESSION "test cases: +0 ")
endforeach()
