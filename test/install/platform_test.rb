# frozen_string_literal: true

require "rubygems/package"
require_relative "installed_gem"

class PlatformInstallTest < Minitest::Test
  include InstalledGem

  def test_it_holds_a_library_for_each_ruby_that_it_declares_and_no_sources
    refute_empty declared
    assert_equal declared.map { |minor| "lib/sgc/#{minor}/sgc_native.so" }, spec.files.grep(/\.so\z/)
    assert_empty spec.extensions + spec.files.grep(/\.rs\z/)
  end

  def test_other_rubies_are_left_to_the_source_gem
    major, minor = declared.last.split(".").map(&:to_i)
    ["#{major}.#{minor + 1}.0.preview1", "#{major}.#{minor + 1}.0", "#{major + 1}.0.0"].each do |version|
      refute_operator spec.required_ruby_version, :satisfied_by?, Gem::Version.new(version)
      assert_operator SPEC.required_ruby_version, :satisfied_by?, Gem::Version.new(version)
    end
  end

  def test_it_installs_and_runs_with_no_build_tools
    declared.each do |minor|
      ruby = Rubies.executable(minor)
      FileUtils.rm_rf(@gems)
      succeed(*gem_install(package(Gem::Platform.local), ruby), env: without_build_tools)
      assert_gem_works(ruby, env: without_build_tools)
    end
  end

  private

  def spec = @spec ||= Gem::Package.new(package(Gem::Platform.local)).spec

  def declared
    Rubies::SUPPORTED.select { |minor| spec.required_ruby_version.satisfied_by?(Gem::Version.new("#{minor}.99")) }
  end
end
