# Each folder is a library, and includes only the folders listed before it.
function(herdgate_layer name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(herdgate_${name} STATIC ${sources})
  target_include_directories(herdgate_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(herdgate_${name} PUBLIC ${ARGN})
endfunction()

herdgate_layer(base Boost::headers OpenSSL::Crypto PkgConfig::xxhash Threads::Threads spdlog::spdlog)
herdgate_layer(http herdgate_base)
herdgate_layer(policy herdgate_http Boost::url)
herdgate_layer(store herdgate_policy)
herdgate_layer(coalesce herdgate_store)
herdgate_layer(config herdgate_policy PkgConfig::yaml Boost::url)
herdgate_layer(observe herdgate_policy)
herdgate_layer(net herdgate_http herdgate_observe)
# Beast before 1.86 asserts on an empty chunked body that arrives in two parts.
target_compile_definitions(herdgate_net PRIVATE BOOST_DISABLE_ASSERTS)
herdgate_layer(origin herdgate_net)
herdgate_layer(cache herdgate_coalesce herdgate_origin)
herdgate_layer(proxy herdgate_cache)
herdgate_layer(admin herdgate_proxy Boost::json)
herdgate_layer(app herdgate_admin herdgate_config)

target_compile_definitions(herdgate_app PRIVATE HERDGATE_VERSION="${PROJECT_VERSION}")

add_executable(herdgate app/main.cpp)
target_link_libraries(herdgate PRIVATE herdgate_app)
