# What does not depend on a provider is in tests/conformance.
foreach(name command finds torch)
  gpud_add_python_test(convolution.${name} test_${name}.py)
endforeach()

add_executable(test-timing test_timing.c)
target_link_libraries(test-timing PRIVATE gpud_conv_search PkgConfig::CMOCKA)
add_test(NAME convolution.timing COMMAND test-timing)

# The mocks form an installation, which $CUDNN_PATH or $ROCM_PATH can name.
set(mocks ${PROJECT_BINARY_DIR}/lib/mocks)
function(add_mock provider file root_variable)
  add_library(mock_${provider} MODULE mock.c mock_${provider}.c)
  target_link_libraries(mock_${provider} PRIVATE gpud_proto)
  set_target_properties(mock_${provider} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${mocks}/lib PREFIX "" OUTPUT_NAME ${file} SUFFIX "")
  set(environment GPUD_PROVIDER=${provider} ${root_variable}=${mocks}
    GPUD_TEST_CACHE=${PROJECT_BINARY_DIR}/Testing/cache/conformance)
  add_test(NAME convolution.mock-${provider}
    COMMAND gpud-conformance --device cpu --filter convolutions/ --exclude across_tiles)
  set_tests_properties(convolution.mock-${provider} PROPERTIES ENVIRONMENT "${environment}")
endfunction()
# tests/python runs this one.
add_library(mock_rocblas MODULE mock.c mock_rocblas.c)
target_link_libraries(mock_rocblas PRIVATE gpud_proto)
set_target_properties(mock_rocblas PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${mocks}/lib PREFIX "" OUTPUT_NAME librocblas.so.5 SUFFIX "")
add_mock(cudnn libcudnn.so.9 CUDNN_PATH)
add_mock(miopen libMIOpen.so.1 ROCM_PATH)

# Takes the directories of the library's header and of its runtime's, and what to do without them.
function(add_header_test provider directory runtime_directory advice)
  set(name convolution.${provider}-header)
  if(directory AND runtime_directory)
    add_executable(test-${provider}-header test_${provider}_header.c)
    target_compile_definitions(test-${provider}-header PRIVATE __HIP_PLATFORM_AMD__)
    target_include_directories(test-${provider}-header PRIVATE ${PROJECT_SOURCE_DIR})
    target_include_directories(test-${provider}-header SYSTEM PRIVATE ${directory} ${runtime_directory})
    target_link_libraries(test-${provider}-header PRIVATE PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND test-${provider}-header)
  else()
    add_test(NAME ${name} COMMAND sh -c "echo '${advice}' && exit 77")
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endfunction()

set(nvidia HINTS ENV CUDNN_PATH ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES include)
find_path(CUDNN_INCLUDE_DIR cudnn.h ${nvidia})
find_path(CUDART_INCLUDE_DIR cuda_runtime_api.h ${nvidia})
add_header_test(cudnn ${CUDNN_INCLUDE_DIR} ${CUDART_INCLUDE_DIR}
  "no cudnn.h: install cuDNN and the CUDA toolkit, or set CUDNN_PATH")

set(amd HINTS ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES include)
find_path(MIOPEN_INCLUDE_DIR miopen/miopen.h ${amd})
find_path(ROCM_INCLUDE_DIR hip/hiprtc.h ${amd})
add_header_test(miopen ${MIOPEN_INCLUDE_DIR} ${ROCM_INCLUDE_DIR}
  "no miopen/miopen.h: install MIOpen, or set ROCM_PATH")
