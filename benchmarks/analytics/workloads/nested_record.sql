SELECT post.tags[1].tag, count(*), max(post.id)
FROM (SELECT {id: id, tags: [{tag: upper(word), size: length(word)} FOR word IN words]} AS post FROM posts)
WHERE list_bool_or([tag.tag = 'W7' AND tag.size = 2 FOR tag IN post.tags])
GROUP BY ALL
