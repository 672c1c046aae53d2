# Finds the libraries. Debian 12's libstdc++ is older than GCC 16's, and every shared C++ library would load it, so
# HERDGATE_STATIC_CXX leaves only C libraries shared. packaging/third-party-licenses covers what is linked in.
set(Boost_USE_STATIC_LIBS ${HERDGATE_STATIC_CXX})

find_package(Threads REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json url)
find_package(OpenSSL REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-cpp)

add_library(herdgate_spdlog INTERFACE)
add_library(herdgate_yaml INTERFACE)
if(HERDGATE_STATIC_CXX)
  # Debian has no static spdlog or fmt, and its spdlog::spdlog_header_only links the shared fmt. The header-only
  # forms compile more slowly, so the other builds do not use them.
  find_package(fmt CONFIG REQUIRED)
  target_include_directories(herdgate_spdlog SYSTEM INTERFACE
                             $<TARGET_PROPERTY:spdlog::spdlog,INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_definitions(herdgate_spdlog INTERFACE SPDLOG_FMT_EXTERNAL)
  target_link_libraries(herdgate_spdlog INTERFACE fmt::fmt-header-only)

  find_library(yaml_archive libyaml-cpp.a HINTS ${yaml_LIBRARY_DIRS} REQUIRED)
  target_include_directories(herdgate_yaml SYSTEM INTERFACE ${yaml_INCLUDE_DIRS})
  target_link_libraries(herdgate_yaml INTERFACE ${yaml_archive})
else()
  target_link_libraries(herdgate_spdlog INTERFACE spdlog::spdlog)
  target_link_libraries(herdgate_yaml INTERFACE PkgConfig::yaml)
endif()
