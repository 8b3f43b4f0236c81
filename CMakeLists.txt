cmake_minimum_required(VERSION 3.22)
project(cwboost LANGUAGES CXX)

option(CWBOOST_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(CWBOOST_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(CWBOOST_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(Threads REQUIRED)
find_package(pybind11 CONFIG REQUIRED)
# Only the Eigen that the build requirements install, never the system's.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /cmeel.prefix OUTPUT_VARIABLE eigen_prefixes)
find_package(Eigen3 3.4 CONFIG REQUIRED PATHS ${eigen_prefixes} NO_DEFAULT_PATH)

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS cpp/*.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(REMOVE_ITEM engine_sources ${binding_sources})

add_library(engine STATIC ${engine_sources})
target_include_directories(engine PUBLIC cpp)
target_link_libraries(engine PUBLIC Eigen3::Eigen Threads::Threads)
target_compile_definitions(engine PUBLIC EIGEN_DONT_PARALLELIZE)
target_compile_options(engine PUBLIC
  -Wall -Wextra -Wno-psabi -fopenmp-simd -fno-trapping-math -fno-math-errno
  $<$<BOOL:${CWBOOST_WERROR}>:-Werror>
  # Clang reports each loop that it leaves scalar, which is no fault of the code.
  $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-pass-failed>
  # Peeling would make the order of a sum depend on its address.
  $<$<CXX_COMPILER_ID:GNU>:--param=vect-max-peeling-for-alignment=0>)

if(CWBOOST_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
elseif(CWBOOST_SANITIZE_THREADS)
  set(sanitizers -fsanitize=thread)
endif()
if(sanitizers)
  target_compile_options(engine PUBLIC ${sanitizers})
  target_link_options(engine PUBLIC ${sanitizers})
  target_compile_definitions(engine PUBLIC CWBOOST_BASELINE_ONLY)
endif()

pybind11_add_module(_core NO_EXTRAS ${binding_sources})
target_link_libraries(_core PRIVATE engine)
# No time is spent in the bindings, and optimising them takes long.
target_compile_options(_core PRIVATE $<IF:$<CONFIG:Release>,-O1,-O0>)
install(TARGETS _core DESTINATION cwboost)

# Parsing Eigen and pybind11 anew for every file would take most of the build time.
target_precompile_headers(engine PRIVATE cpp/common/types.h)
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
