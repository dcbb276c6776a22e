# The sources here are part of libbrook. This file lays out the folders that old Makefiles expect:
# sdk/ as Brook+ had it under BROOKROOT, and brookgpu/ as BrookGPU had it under BROOKDIR. Links are
# relative, so both can be installed or moved along with bin/, lib/ and include/.
function(link_to target)
  foreach(link ${ARGN})
    file(CREATE_LINK ${target} ${PROJECT_BINARY_DIR}/${link} SYMBOLIC)
  endforeach()
endfunction()

function(brcc_for dialect)
  foreach(program ${ARGN})
    configure_file(brcc.in ${PROJECT_BINARY_DIR}/${program} @ONLY USE_SOURCE_PERMISSIONS)
  endforeach()
endfunction()

brcc_for(brook+ sdk/bin/brcc sdk/bin/brcc_d)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/sdk/lib)
link_to(../include sdk/include)
link_to(../../lib/libbrook.so sdk/lib/libbrook.so sdk/lib/libbrook_d.so)

brcc_for(brookgpu brookgpu/bin/brcc)
link_to(../include brookgpu/include)
link_to(../../lib/libbrook.so brookgpu/bin/libbrook.so)
# BrookGPU's programs also name a library for each of its runtimes.
foreach(runtime cpu gpu ogl gles GLEE)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/brookgpu/bin/lib${runtime}.a CONTENT "!<arch>\n")
endforeach()
