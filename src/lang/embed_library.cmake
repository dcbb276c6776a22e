# cmake -DFOLDER=... -DOUTPUT=... -P embed_library.cmake
#
# Writes the C++ that defines library_files() of library.h, from the .br files under FOLDER.
file(GLOB_RECURSE names RELATIVE ${FOLDER} ${FOLDER}/*.br)
set(entries "")
foreach(name ${names})
  file(READ ${FOLDER}/${name} text)
  string(APPEND entries "      {\"${name}\", R\"freshet(${text})freshet\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"lang/library.h\"

std::span<const freshet::lang::LibraryFile> freshet::lang::library_files() {
  static const std::initializer_list<LibraryFile> kFiles = {
${entries}  };
  return kFiles;
}
")
