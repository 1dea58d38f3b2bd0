# frozen_string_literal: true

require "test_helper"

# Each link within the checkout must lead to a file, and to a heading if it names one.
class LinksTest < Minitest::Test
  PAGES = Dir.glob(["*.md", "{docs,kernels}/**/*.md"], base: ROOT).map { File.join(ROOT, _1) }.freeze

  def test_links_and_anchors_resolve
    broken = PAGES.flat_map do |page|
      links(page).reject { resolves?(page, _1) }.map { "#{page.delete_prefix("#{ROOT}/")}: #{_1}" }
    end
    assert_empty broken
  end

  def test_every_page_can_be_reached_from_the_readme
    reached = [File.join(ROOT, "README.md")]
    reached.each { |page| reached.concat((links(page).map { target(page, _1) }.uniq & PAGES) - reached) }
    assert_empty PAGES - reached
  end

  private

  def prose(page) = File.read(page, encoding: "UTF-8").gsub(/^ *```.*?^ *```/m, "")

  def links(page) = prose(page).gsub(/`[^`\n]*`/, "").scan(/\]\(([^)\s]+)\)/).flatten.grep_v(/\A\w+:/)

  def target(page, link) = link.start_with?("#") ? page : File.expand_path(link[/[^#]+/], File.dirname(page))

  # As GitHub makes them.
  def anchors(page) = prose(page).scan(/^#+ (.+)$/).flatten.map { _1.downcase.gsub(/[^\p{Word} -]/, "").tr(" ", "-") }

  def resolves?(page, link)
    file = target(page, link)
    anchor = link[/#(.*)/, 1]
    File.exist?(file) && (anchor.nil? || anchors(file).include?(anchor))
  end
end
