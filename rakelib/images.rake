# frozen_string_literal: true

namespace :fixtures do
  desc "Rebuild the images in test/fixtures/images with nvcc 12.8 or later (NVCC names it)"
  task :images do
    # PTX for the oldest architecture that nvcc 13 knows, and machine code for an H100.
    both = %w[-gencode arch=compute_75,code=compute_75 -gencode arch=compute_90,code=sm_90]
    compressed = %w[-Xfatbin -compress-all]
    library = %w[-DWITH_HOST_CODE -cudart none -cudadevrt none -Xcompiler -fPIC -Xlinker -s]
    {
      "vadd.ptx" => %w[-ptx -arch=compute_75],
      "vadd.cubin" => %w[-cubin -arch=sm_90],
      "vadd.fatbin" => ["-fatbin", *both, "--no-compress"],
      "vadd-lz4.fatbin" => ["-fatbin", *both, *compressed, "--compress-mode=speed"],
      "vadd-zstd.fatbin" => ["-fatbin", *both, *compressed, "--compress-mode=size"],
      "vadd-sm90.fatbin" => %w[-fatbin -gencode arch=compute_90,code=sm_90],
      "libvadd.so" => ["-shared", *both, *library]
    }.each do |name, options|
      sh ENV.fetch("NVCC", "nvcc"), *options, "vadd.cu", "-o", name, chdir: "test/fixtures/images"
    end
    chmod 0o644, "test/fixtures/images/libvadd.so"
  end
end
