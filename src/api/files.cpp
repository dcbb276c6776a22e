#include "freshet/files.h"

#include <fmt/format.h>

#include <algorithm>

#include "files/disk.h"
#include "files/npy.h"
#include "files/npz.h"
#include "files/png.h"
#include "runtime/streams/elements.h"
#include "runtime/streams/stream.h"

namespace freshet {
namespace {

// A hand-written list of members may be in any order.
files::Dtype dtype_of(const detail::FileType& given) {
  files::Dtype type{.item = {given.kind, given.item_bytes},
                    .shape = {given.shape.begin(), given.shape.end()},
                    .name = given.name,
                    .offset = given.offset};
  for (const detail::FileType& member : given.members) type.fields.push_back(dtype_of(member));
  std::ranges::sort(type.fields, {}, &files::Dtype::offset);
  uint64_t end = 0;
  for (const files::Dtype& field : type.fields) {
    if (field.offset < end || field.offset > type.item.bytes ||
        field.bytes() > type.item.bytes - field.offset) {
      throw files::Error("freshet_fields gives '{}', which is no separate member of the struct",
                         field.name);
    }
    end = field.offset + field.bytes();
  }
  return type;
}

files::Element pixel_of(const detail::FileType& pixel) {
  return {{pixel.kind, pixel.item_bytes}, pixel.shape.empty() ? 1 : pixel.shape.front()};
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

brook::stream upload(const files::Elements& elements, detail::MakeStream make) {
  brook::detail::Point extents{.rank = static_cast<unsigned>(elements.shape.size())};
  std::copy(elements.shape.rbegin(), elements.shape.rend(), extents.at);
  brook::stream stream = make(extents);
  brook::detail::read(stream.view(), elements.data.begin(), nullptr);
  require_sound(stream);
  return stream;
}

files::Elements download(const brook::stream& stream, uint64_t element_bytes, char kind) {
  require_sound(stream);
  if (const uint32_t bytes = stream.view()->stream->element_bytes; bytes != element_bytes) {
    throw files::Error("the stream's elements have {} bytes, but its handle's type has {}", bytes,
                       element_bytes);
  }
  using brook::detail::Component;
  const runtime::Stream& held = *stream.view()->stream;
  const std::string_view other_kinds = held.component.kind == Component::kReal ? "biu" : "fc";
  if (held.component.kind != Component::kOpaque && other_kinds.find(kind) != other_kinds.npos) {
    throw files::Error("the stream holds {}, but its handle is for another type",
                       runtime::element_name(held));
  }
  files::Elements elements{.data = files::Bytes(stream.size() * element_bytes)};
  for (unsigned axis = stream.rank(); axis-- > 0;) elements.shape.push_back(stream.extent(axis));
  brook::detail::write(stream.view(), elements.data.begin(), nullptr);
  require_sound(stream);
  return elements;
}

void save_image(const std::string& path, const brook::stream& from, files::Element pixel,
                files::Palette palette) {
  naming_file(brook::BR_ERROR_WRITE, path, [&] {
    auto [shape, data] = download(from, pixel.bytes(), pixel.component.kind);
    files::save_parts(path, {files::encode_png({pixel, shape, std::move(data)}, palette)});
  });
}

}  // namespace

brook::stream detail::load_npy(const std::string& path, const FileType& element, MakeStream make) {
  return naming_file(brook::BR_ERROR_READ, path, [&] {
    return upload(files::read_npy(files::InputFile(path), dtype_of(element)), make);
  });
}

brook::stream detail::load_npz(const std::string& path, const std::string* name,
                               const FileType& element, MakeStream make) {
  return naming_file(brook::BR_ERROR_READ, name != nullptr ? *name + "' from '" + path : path, [&] {
    const files::Bytes file =
        files::unpack_npz(path, name != nullptr ? std::optional(*name) : std::nullopt);
    return upload(files::read_npy(file, dtype_of(element)), make);
  });
}

std::vector<std::string> list_npz(const std::string& path) {
  return naming_file(brook::BR_ERROR_READ, path, [&] { return files::list_npz(path); });
}

brook::stream detail::load_png(const std::string& path, const FileType& pixel, MakeStream make) {
  return naming_file(brook::BR_ERROR_READ, path, [&] {
    files::Array image = files::read_png(files::InputFile(path), pixel_of(pixel));
    return upload({image.shape, std::move(image.data)}, make);
  });
}

void detail::save_npy(const std::string& path, const brook::stream& from, const FileType& element) {
  naming_file(brook::BR_ERROR_WRITE, path, [&] {
    const files::Dtype type = dtype_of(element);
    files::write_npy(path, type, download(from, type.bytes(), type.item.kind));
  });
}

void detail::save_png(const std::string& path, const brook::stream& from, const FileType& pixel) {
  save_image(path, from, pixel_of(pixel), std::nullopt);
}

void save_png(const std::string& path, const brook::Stream<uchar>& from,
              const std::vector<uchar3>& palette) {
  save_image(path, from, {{'u', 1}, 1}, std::as_bytes(std::span(palette)));
}

}  // namespace freshet
