# libclang is loaded at run time; the build needs its header, and notes the name to load.
file(GLOB llvm_roots /usr/lib/llvm-* /usr/lib64/llvm*)
list(SORT llvm_roots COMPARE NATURAL ORDER DESCENDING)
find_path(LIBCLANG_INCLUDE_DIR clang-c/Index.h HINTS ${llvm_roots} PATH_SUFFIXES include REQUIRED)
cmake_path(GET LIBCLANG_INCLUDE_DIR PARENT_PATH libclang_root)
find_library(LIBCLANG_LIBRARY clang HINTS ${libclang_root} PATH_SUFFIXES lib lib64 REQUIRED)
execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${LIBCLANG_LIBRARY} OUTPUT_VARIABLE libclang_headers)
set(libclang_soname libclang.so)
if(libclang_headers MATCHES "SONAME +([^\n]+)")
  set(libclang_soname ${CMAKE_MATCH_1})
endif()

# Embeds each file under `root`, to be included as `prefix` and its path from there.
function(embed_directory root prefix)
  file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${root} ${root}/*)
  foreach(name IN LISTS names)
    list(APPEND embedded_files ${root}/${name})
    string(APPEND embed_lines "EMBED(\"${prefix}${name}\", \"${root}/${name}\")\n")
  endforeach()
  set(embedded_files ${embedded_files} PARENT_SCOPE)
  set(embed_lines "${embed_lines}" PARENT_SCOPE)
endfunction()

embed_directory(${PROJECT_SOURCE_DIR}/daemon/compiler/headers "")
embed_directory(${PROJECT_SOURCE_DIR}/daemon/device/abi gpud/)
embed_directory(${PROJECT_SOURCE_DIR}/proto/hip proto/hip/)

# CUDA's runtime has most of HIP's names, with `cuda` for `hip`.
foreach(file IN LISTS embedded_files)
  if(file MATCHES "/proto/hip/[^/]*$|/host_api\\.h$")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    string(REGEX MATCHALL "[ (]hip[A-Z][A-Za-z0-9_]*" names "${text}")
    list(APPEND hip_names ${names})
  endif()
endforeach()
list(TRANSFORM hip_names REPLACE "^.hip(.*)" "#define cuda\\1 hip\\1\n")
list(REMOVE_DUPLICATES hip_names)
list(JOIN hip_names "" cuda_names)
file(CONFIGURE OUTPUT generated/cuda_names.h CONTENT "${cuda_names}")
embed_directory(${CMAKE_CURRENT_BINARY_DIR}/generated gpud/)

# See headers/plain/stdio.h.
function(embed_plain_aliases file)
  foreach(name IN LISTS ARGN)
    string(APPEND embed_lines
      "EMBED(\"plain/${name}\", \"${PROJECT_SOURCE_DIR}/daemon/compiler/headers/plain/${file}\")\n")
  endforeach()
  set(embed_lines "${embed_lines}" PARENT_SCOPE)
endfunction()

embed_plain_aliases(assert.h cassert)
embed_plain_aliases(math.h cmath)
embed_plain_aliases(stdint.h cstdint)
embed_plain_aliases(stdio.h cfloat climits cstddef cstdio cstdlib cstring float.h limits.h stdbool.h
  stddef.h stdlib.h string.h)
file(CONFIGURE OUTPUT embedded.def CONTENT "${embed_lines}")
set_source_files_properties(embedded.c PROPERTIES OBJECT_DEPENDS "${embedded_files}")

gpud_add_layer(gpud_frontend
  SOURCES build_dir.c cuda_arch.c declaration.c embedded.c frontend.c host_code.c inline_ptx.c
    instance.c libclang.c needs.c param.c parser.c recovery.c removal.c signature.c survey.c
    taken_address.c tokens.c variable.c
  USES gpud_code gpud_ipc)
target_include_directories(gpud_frontend SYSTEM PUBLIC ${LIBCLANG_INCLUDE_DIR})
target_include_directories(gpud_frontend PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(gpud_frontend PRIVATE
  LIBCLANG_SONAME="${libclang_soname}" LIBCLANG_ROOT="${libclang_root}")
