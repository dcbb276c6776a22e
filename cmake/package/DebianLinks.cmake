# Lets the shell, man and pkg-config find what the .deb puts under /opt. CMake looks there itself.
set(home ${CPACK_PACKAGING_INSTALL_PREFIX})
set(root ${CPACK_TEMPORARY_DIRECTORY})
file(MAKE_DIRECTORY ${root}/usr/bin ${root}/usr/share/man/man1)
foreach(file bin/freshet bin/brcc share/man/man1/freshet.1 share/man/man1/brcc.1)
  file(CREATE_LINK ${home}/${file} ${root}/usr/${file} SYMBOLIC)
endforeach()

file(READ ${root}${home}/lib/pkgconfig/freshet.pc text)
string(REPLACE "\${pcfiledir}/../.." ${home} text "${text}")
file(WRITE ${root}/usr/share/pkgconfig/freshet.pc "${text}")
