"""The reviewer's pages: views, forms and presenters."""
