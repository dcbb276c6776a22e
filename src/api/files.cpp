#include "freshet/files.h"

#include <fmt/format.h>

#include "files/disk.h"
#include "files/npy.h"
#include "files/png.h"
#include "runtime/streams/stream.h"

namespace freshet {
namespace {

using files::Array;

files::Element element_of(detail::FileElement element) {
  return {{element.kind, element.component_bytes}, element.components};
}

template <class Work>
auto naming_file(brook::BRerror code, const std::string& path, Work work) {
  const auto failure = [&](std::string_view cause) {
    const char* verb = code == brook::BR_ERROR_READ ? "load" : "save";
    return FileError(code, fmt::format("cannot {} '{}': {}", verb, path, cause));
  };
  try {
    return work();
  } catch (const std::runtime_error& error) {
    throw failure(error.what());
  } catch (const std::bad_alloc&) {
    throw failure("the host is out of memory");
  }
}

// The error stays on the stream, so that a second attempt cannot save spoiled values either.
void require_sound(const brook::stream& handle) {
  if (handle.view() == nullptr) throw files::Error("the stream was never declared");
  const runtime::Stream& stream = *handle.view()->stream;
  const runtime::Lock lock(stream.engine->mutex);
  runtime::Marks marks;
  marks.inherit(stream.value->marks);
  if (!marks.has_error()) return;
  std::string log = marks.take_log();
  if (log.ends_with('\n')) log.pop_back();
  throw files::Error("the stream carries an error: {}", log);
}

brook::stream upload(const Array& array, detail::MakeStream make) {
  brook::detail::Point extents{.rank = static_cast<unsigned>(array.shape.size())};
  std::copy(array.shape.rbegin(), array.shape.rend(), extents.at);
  brook::stream stream = make(extents);
  brook::detail::read(stream.view(), array.data.begin(), nullptr);
  require_sound(stream);
  return stream;
}

Array download(const brook::stream& stream, files::Element element) {
  require_sound(stream);
  if (const uint32_t bytes = stream.view()->stream->element_bytes; bytes != element.bytes()) {
    throw files::Error("the stream's elements have {} bytes, but its handle's type has {}", bytes,
                       element.bytes());
  }
  Array array{.element = element, .data = files::Bytes(stream.size() * element.bytes())};
  for (unsigned axis = stream.rank(); axis-- > 0;) array.shape.push_back(stream.extent(axis));
  brook::detail::write(stream.view(), array.data.begin(), nullptr);
  require_sound(stream);
  return array;
}

void save_image(const std::string& path, const brook::stream& from, files::Element pixel,
                files::Palette palette) {
  naming_file(brook::BR_ERROR_WRITE, path, [&] {
    files::replace_file(path, {files::encode_png(download(from, pixel), palette)});
  });
}

}  // namespace

brook::stream detail::load_npy(const std::string& path, FileElement element, MakeStream make) {
  return naming_file(brook::BR_ERROR_READ, path, [&] {
    return upload(files::read_npy(files::InputFile(path), element_of(element)), make);
  });
}

brook::stream detail::load_png(const std::string& path, FileElement pixel, MakeStream make) {
  return naming_file(brook::BR_ERROR_READ, path, [&] {
    return upload(files::read_png(files::InputFile(path), element_of(pixel)), make);
  });
}

void detail::save_npy(const std::string& path, const brook::stream& from, FileElement element) {
  naming_file(brook::BR_ERROR_WRITE, path,
              [&] { files::write_npy(path, download(from, element_of(element))); });
}

void detail::save_png(const std::string& path, const brook::stream& from, FileElement pixel) {
  save_image(path, from, element_of(pixel), std::nullopt);
}

void save_png(const std::string& path, const brook::Stream<uchar>& from,
              const std::vector<uchar3>& palette) {
  save_image(path, from, element_of(detail::file_element<uchar>()),
             std::as_bytes(std::span(palette)));
}

}  // namespace freshet
