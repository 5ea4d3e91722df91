// A link preview fetches the page without running this, so it leaves the link unused.
document.getElementById("use-link").submit();
