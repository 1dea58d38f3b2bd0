# frozen_string_literal: true

require_relative "installed_gem"

class SourceInstallTest < Minitest::Test
  include InstalledGem

  def test_it_builds_and_runs_and_leaves_no_build_tree
    succeed(*gem_install(package))

    assert_no_build_tree
    assert_gem_works
  end

  def test_a_failed_build_leaves_no_build_tree
    cargo = fake_cargo("9.0.0", 'mkdir -p "$CARGO_TARGET_DIR/release"; exit 1')

    assert_match(/cargo failed to build/, refusal("CARGO" => cargo, "CARGO_TARGET_DIR" => nil))
    assert_no_build_tree
  end

  def test_one_message_names_all_that_is_missing
    output = refusal(without_build_tools)

    assert_equal 1, output.scan("cannot be built").size
    assert_match(/Rust 1\.\d+ or newer, with cargo \(none was found\)/, output)
    assert_match(/libclang-dev/, output)
  end

  def test_a_missing_libclang_is_named_alone
    output = refusal("LIBCLANG_PATH" => @empty)

    assert_match(/libclang-dev/, output)
    refute_match(/rustup/, output)
  end

  def test_an_old_rust_is_named
    assert_match(/1\.63 is installed.*rustup/, refusal("CARGO" => fake_cargo("1.63.0", "exit 1")))
  end

  private

  def refusal(env)
    output, status = attempt(*gem_install(package), env:)
    refute_predicate status, :success?
    refute_match(/\.rb:\d+:in |panicked/, output)
    output
  end

  def fake_cargo(version, build)
    File.join(@work, "cargo").tap do |path|
      File.write(path, "#!/bin/sh\n[ \"$1\" != --version ] || exec echo cargo #{version}\n#{build}\n", perm: 0o755)
    end
  end
end
