// Tells whether generated code, these headers and libbrook belong together.
#ifndef FRESHET_VERSION_H
#define FRESHET_VERSION_H

// Rises whenever code that was generated earlier would no longer work.
#define FRESHET_INTERFACE 3

// The embedded source of a generated file starts with this, the number and a newline.
#define FRESHET_INTERFACE_STAMP "// Freshet interface "

#endif
